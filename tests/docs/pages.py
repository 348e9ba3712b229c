"""Reading the project's Markdown files."""

from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).resolve().parents[2]
DOCS = ROOT / "docs"
READMES = [ROOT / "README.md", ROOT / "kit/README.md", ROOT / "examples/README.md"]
MARKDOWN_FILES = [*READMES, ROOT / "CHANGELOG.md", *sorted(DOCS.glob("*.md"))]


@dataclass
class CodeBlock:
    # What follows the opening fence, such as "sh untested" or "python catalog/urls.py".
    label: str
    text: str
    # The block marked `text` that follows it, if there is one.
    output: str = ""

    @property
    def language(self):
        return self.label.partition(" ")[0]

    @property
    def path(self):
        """The file that a guide has its reader create or edit with this block, if any."""
        last_word = self.label.rpartition(" ")[2]
        return last_word if "/" in last_word else None


def packages():
    return [path.parent for path in ROOT.glob("*/__init__.py")]


def tokens_of(path):
    return MarkdownIt("js-default").parse(path.read_text("utf-8"))


def inline_tokens_of(path):
    return [child for token in tokens_of(path) for child in token.children or ()]


def links_in(path):
    """The targets of its links and images, as they are written."""
    targets = (token.attrGet("href") or token.attrGet("src") for token in inline_tokens_of(path))
    return [target for target in targets if target]


def code_blocks_in(path):
    blocks = [CodeBlock(token.info, token.content) for token in tokens_of(path) if token.type == "fence"]
    for block, following in pairwise(blocks):
        if following.label == "text":
            block.output = following.text
    return blocks
