"""Files that records refer to by digest: source code, raw samples and logs."""

from dataclasses import dataclass

from kernelindex_kit.records.digests import text_digest
from kernelindex_kit.records.kinds.envelope import ArtifactRef


@dataclass(frozen=True, slots=True)
class File:
    """An artifact with its text. The usual roles are "source", "reference", "raw_samples" and "logs"."""

    role: str
    file_name: str
    media_type: str
    text: str
    digest: str

    @classmethod
    def of(cls, role: str, file_name: str, media_type: str, text: str) -> "File":
        return cls(role, file_name, media_type, text, text_digest(text))

    @property
    def size(self) -> int:
        return len(self.text.encode())

    @property
    def ref(self) -> ArtifactRef:
        return {"uri": f"kernelindex:artifact/{self.digest}", "digest": self.digest}
