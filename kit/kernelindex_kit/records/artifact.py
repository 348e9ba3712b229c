"""Files that records refer to by digest: source code, raw samples and logs."""

from dataclasses import dataclass
from typing import TypedDict

from kernelindex_kit.records.digests import text_digest
from kernelindex_kit.records.kinds.envelope import ArtifactRef
from kernelindex_kit.records.values import Text200, Text2000


class Provenance(TypedDict):
    """Where a file was published, and on what terms. It travels beside the text, which its digest fixes."""

    url: Text2000
    license: Text200
    # The credit and the conditions that the licence wants repeated with every copy.
    notice: Text2000


@dataclass(frozen=True, slots=True)
class File:
    """An artifact with its text. The usual roles are "source", "reference", "raw_samples" and "logs"."""

    role: str
    file_name: str
    media_type: str
    text: str
    digest: str
    provenance: Provenance | None = None

    @classmethod
    def of(cls, role: str, file_name: str, media_type: str, text: str, provenance: Provenance | None = None) -> "File":
        return cls(role, file_name, media_type, text, text_digest(text), provenance)

    @classmethod
    def of_code(cls, role: str, file_name: str, text: str, provenance: Provenance | None = None) -> "File":
        """Its name gives its media type."""
        media_type = "text/x-python" if file_name.endswith(".py") else "text/plain"
        return cls.of(role, file_name, media_type, text, provenance)

    @property
    def size(self) -> int:
        return len(self.text.encode())

    @property
    def ref(self) -> ArtifactRef:
        return {"uri": f"kernelindex:artifact/{self.digest}", "digest": self.digest}
