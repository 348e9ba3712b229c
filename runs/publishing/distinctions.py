"""The words that tell apart the comparison groups of one operation, GPU and workload summary."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import batched, chain

from backplane.bulk import update
from runs import facts
from runs.models import Group
from runs.models.manifested import short_digest

KEYS_AT_ONCE = 500
LONGEST_VALUE = 60

# What a listing calls a group by.
_NAME = ("operation", "gpu", "workload__summary")
type Name = tuple[str, ...]


def refresh_distinctions(keys: Collection[str]) -> None:
    """For these groups, and for the others that have their names."""
    names: set[Name] = set()
    for some in batched(keys, KEYS_AT_ONCE, strict=False):
        names.update(Group.objects.filter(pk__among=some).values_list(*_NAME))
    for some_names in batched(sorted(names), KEYS_AT_ONCE, strict=False):
        _refresh_namesakes(set(some_names))


def _refresh_namesakes(names: set[Name]) -> None:
    changed = []
    for namesakes in _namesakes(names):
        for group, distinction in _distinctions(namesakes):
            if distinction != group.distinction:
                changed.append({"key": group.key, "distinction": distinction})
    update(Group, changed)


def _namesakes(names: set[Name]) -> Iterator[list[Group]]:
    """The groups of each name that several share.

    A group that is alone under its name needs no distinction. Groups are never deleted, so it has none from before.
    """
    operations = {operation for operation, *_ in names}
    keys_by_name = defaultdict(list)
    for key, *name in Group.objects.filter(operation__among=operations).values_list("key", *_NAME):
        keys_by_name[tuple(name)].append(key)
    shared = [keys for name, keys in keys_by_name.items() if name in names and len(keys) > 1]

    with_manifests = Group.objects.select_related("operation", "workload", "protocol", "environment")
    groups = {group.key: group for group in with_manifests.filter(pk__among=set().union(*shared))}
    for keys in shared:
        yield [groups[key] for key in sorted(keys)]


def _distinctions(namesakes: Sequence[Group]) -> Iterator[tuple[Group, str]]:
    measured = [group for group in namesakes if group.metric]
    unmeasured = [group for group in namesakes if not group.metric]
    for group, words in _told_apart(measured, _ASPECTS):
        yield group, " · ".join(words)
    for group, words in _told_apart(unmeasured, _ASPECTS):
        yield group, " · ".join(["no measurement", *words])


def _measurement(group: Group) -> facts.Facts:
    measured = f"{group.statistic} {group.metric}".removeprefix("unspecified ")
    return [("", measured), ("Unit", group.unit)]


def _protocol(group: Group) -> facts.Facts:
    return facts.protocol_facts(group.protocol.manifest.spec)


def _environment(group: Group) -> facts.Facts:
    return facts.environment_facts(group.environment.manifest.spec)


def _workload(group: Group) -> facts.Facts:
    workload = group.workload.manifest
    return facts.workload_facts(workload.spec, group.operation.manifest.spec, workload.title)


def _key(group: Group) -> facts.Facts:
    """Manifests can differ in something that no fact shows, such as the seed of an input."""
    return [("Group", short_digest(group.key))]


type Aspect = Callable[[Group], facts.Facts]
# A difference in an earlier one tells a reader more.
_ASPECTS: list[Aspect] = [_measurement, _protocol, _environment, _workload, _key]


def _told_apart(groups: Sequence[Group], aspects: Sequence[Aspect]) -> Iterator[tuple[Group, list[str]]]:
    """Each group with its words: the first fact in which these groups differ, then the next among those still alike."""
    if len(groups) < 2:
        for group in groups:
            yield group, []
        return
    difference = _first_difference(groups, aspects[0])
    if difference is None:
        yield from _told_apart(groups, aspects[1:])
        return
    label, groups_by_value = difference
    for value, alike in groups_by_value.items():
        word = f"{label}: {value}" if label else value
        for group, further_words in _told_apart(alike, aspects):
            yield group, [word, *further_words]


def _first_difference(groups: Sequence[Group], aspect: Aspect) -> tuple[str, dict[str, list[Group]]] | None:
    """The label of the first fact on which the groups disagree, and the groups that have each of its values."""
    described = [dict(aspect(group)) for group in groups]
    for label in dict.fromkeys(chain.from_iterable(described)):
        groups_by_value = defaultdict(list)
        for group, values in zip(groups, described, strict=True):
            value = values.get(label, "not stated")
            groups_by_value[value[:LONGEST_VALUE]].append(group)
        if len(groups_by_value) > 1:
            return label, groups_by_value
    return None
