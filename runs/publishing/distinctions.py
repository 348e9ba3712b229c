"""The words that tell apart the comparison groups of one operation, GPU and workload summary."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence

from backplane.bulk import batches, update
from runs import facts
from runs.models import Group

KEYS_AT_ONCE = 500
LONGEST_VALUE = 60

# What a listing calls a group by.
_NAME = ("operation", "gpu", "workload__summary")
Name = tuple[str, ...]


def refresh_distinctions(keys: Collection[str]) -> None:
    """For these groups, and for the others that have their names."""
    names: set[Name] = set()
    for some in batches(keys, KEYS_AT_ONCE):
        names.update(Group.objects.filter(pk__among=some).values_list(*_NAME))
    for some_names in batches(sorted(names), KEYS_AT_ONCE):
        _refresh_namesakes(set(some_names))


def _refresh_namesakes(names: set[Name]) -> None:
    """A group that is alone under its name needs none. Groups are never deleted, so it has none from before."""
    operations = {operation for operation, *_ in names}
    keys_by_name = defaultdict(list)
    for key, *name in Group.objects.filter(operation__among=operations).values_list("key", *_NAME):
        keys_by_name[tuple(name)].append(key)
    shared = [keys for name, keys in keys_by_name.items() if name in names and len(keys) > 1]
    whole = Group.objects.select_related("operation", "workload", "protocol", "environment")
    groups = {group.key: group for group in whole.filter(pk__among=[key for keys in shared for key in keys])}
    changed = []
    for keys in shared:
        for key, distinction in _distinctions([groups[key] for key in sorted(keys)]):
            if distinction != groups[key].distinction:
                changed.append({"key": key, "distinction": distinction})
    update(Group, changed)


def _distinctions(namesakes: Sequence[Group]) -> Iterator[tuple[str, str]]:
    measured = [group for group in namesakes if group.metric]
    unmeasured = [group for group in namesakes if not group.metric]
    for group, words in _told_apart(measured, _PARTS):
        yield group.key, " · ".join(words)
    for group, words in _told_apart(unmeasured, _PARTS):
        yield group.key, " · ".join(["no measurement", *words])


def _workload(group: Group) -> facts.Facts:
    workload = group.workload.manifest
    return facts.workload_facts(workload.spec, group.operation.manifest.spec, workload.title)


Part = Callable[[Group], facts.Facts]
# In the order in which a difference says most.
_PARTS: list[Part] = [
    lambda group: [("", f"{group.statistic} {group.metric}".removeprefix("unspecified ")), ("Unit", group.unit)],
    lambda group: facts.protocol_facts(group.protocol.manifest.spec),
    lambda group: facts.environment_facts(group.environment.manifest.spec),
    _workload,
    # Manifests can differ in something that no fact shows, such as the seed of an input.
    lambda group: [("Group", group.key[7:19])],
]


def _told_apart(groups: Sequence[Group], parts: Sequence[Part]) -> Iterator[tuple[Group, list[str]]]:
    """Each group, with the first fact in which these differ, and so on among those that share that one."""
    if len(groups) < 2:
        yield from ((group, []) for group in groups)
        return
    described = [dict(parts[0](group)) for group in groups]
    for name in dict.fromkeys(name for one in described for name in one):
        by_value = defaultdict(list)
        for group, one in zip(groups, described, strict=True):
            by_value[one.get(name, "not stated")[:LONGEST_VALUE]].append(group)
        if len(by_value) > 1:
            for value, alike in by_value.items():
                for group, words in _told_apart(alike, parts):
                    yield group, [f"{name}: {value}" if name else value, *words]
            return
    yield from _told_apart(groups, parts[1:])
