"""What must travel with each copy of a publisher's code."""

from kernelindex_kit.policy.sources import GPU_MODE, KNOWN_SOURCES, KnownSource
from kernelindex_kit.records.artifact import Provenance

_APACHE = "Apache-2.0"
_RECIPROCITY = KNOWN_SOURCES[GPU_MODE].license
_CONDITIONS = {
    _APACHE: "Keep this notice with every copy. The licence is at https://www.apache.org/licenses/LICENSE-2.0.",
    _RECIPROCITY: (
        "Keep this notice with every copy. The licence restricts using this code to train AI models."
        " Its text is at https://github.com/gpu-mode/reference-kernels/blob/main/LICENSE."
    ),
}
# GPU MODE's tasks have its data set's licence, which asks for another credit.
GPU_MODE_TASKS = KnownSource("GPU MODE tasks", license=_RECIPROCITY, attribution="GPU Mode and reference-kernels")


def provenance_under(terms: KnownSource, url: str) -> Provenance:
    """For a file that was published at `url` on these terms."""
    credit = f"Credit: {terms.attribution}." if terms.attribution else ""
    notice = f"{credit} {_CONDITIONS.get(terms.license, '')}".strip()
    return {"url": url[:2000], "license": terms.license, "notice": notice[:2000]}


def notice_of(path: str, digest: str, provenance: Provenance) -> str:
    """As plain text, to go beside a copy of the file."""
    lines = [path, f"Digest: {digest}"]
    if provenance["url"]:
        lines.append(f"Published at: {provenance['url']}")
    lines.append(f"Licence: {provenance['license'] or 'not stated'}")
    if provenance["notice"]:
        lines.append(provenance["notice"])
    return "\n".join(lines) + "\n"
