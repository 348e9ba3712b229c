"""The text of a mail that tells of a run."""

from accounts.mail import join_paragraphs
from kernelindex_kit.policy.notices import Notice, in_full


def body_with_standing(*paragraphs: str, notices: list[Notice], url: str) -> str:
    """The paragraphs, then the run's notices in full, then the link. Whatever is empty is left out."""
    return join_paragraphs(*paragraphs, in_full(notices), url)
