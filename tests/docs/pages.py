"""Reading the project's Markdown files."""

from dataclasses import dataclass
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).resolve().parents[2]
DOCS = ROOT / "docs"
READMES = [ROOT / "README.md", ROOT / "kit/README.md", ROOT / "examples/README.md"]
MARKDOWN_FILES = [*READMES, ROOT / "CHANGELOG.md", *sorted(DOCS.glob("*.md"))]


@dataclass
class CodeBlock:
    # What follows the opening fence, such as "sh untested".
    label: str
    text: str


def tokens_of(path):
    return MarkdownIt("js-default").parse(path.read_text("utf-8"))


def inline_tokens_of(path):
    return [child for token in tokens_of(path) for child in token.children or ()]


def links_in(path):
    """The targets of its links and images, as they are written."""
    targets = (token.attrGet("href") or token.attrGet("src") for token in inline_tokens_of(path))
    return [target for target in targets if target]


def code_blocks_in(path):
    return [CodeBlock(token.info, token.content) for token in tokens_of(path) if token.type == "fence"]
