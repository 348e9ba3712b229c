"""The parts of a reply that show a run: a row, a card, a point of a chart, an entry, a line or a JSON object."""

import json
import re
from dataclasses import dataclass, field
from html.parser import HTMLParser

_VOID = {"br", "hr", "img", "input", "link", "meta"}
_ITEMS = {"tr", "li", "article", "option", "entry"}
# These only point at a run, and say nothing of its result.
_POINTERS = {"instead", "supersededBy", "winner"}


@dataclass(eq=False)
class Element:
    tag: str
    attributes: dict
    parent: Element | None
    children: list = field(default_factory=list)

    @property
    def text(self):
        pieces = [child.text if isinstance(child, Element) else child for child in self.children]
        words = " ".join(pieces).split()
        return " ".join(words)

    def walk(self):
        yield self
        for child in self.children:
            if isinstance(child, Element):
                yield from child.walk()

    def lineage(self):
        """This element and those around it, from the innermost to the root."""
        if self.parent is None:
            return [self]
        return [self, *self.parent.lineage()]


class Document(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.root = Element("", {}, None)
        self.open = self.root
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        element = Element(tag, dict(attributes), self.open)
        self.open.children.append(element)
        if tag not in _VOID:
            self.open = element

    def handle_endtag(self, tag):
        for element in self.open.lineage():
            if element.tag == tag:
                self.open = element.parent
                return

    def handle_data(self, data):
        self.open.children.append(data)


def mentions(response, run, *, is_its_page):
    """The text of each part. On a page about the run alone, the page as a whole is the part."""
    kind = response["Content-Type"].partition(";")[0]
    if kind.endswith("json"):
        return [json.dumps(item, ensure_ascii=False) for item in _objects(json.loads(response.content), run)]
    text = response.text
    if str(run.id) not in text and run.figure not in text:
        return []
    if kind in ("text/csv", "text/markdown"):
        return [line for line in text.splitlines() if run.permalink in line]
    if kind.endswith(("html", "xml")):
        return list(_elements(Document(text).root, run, is_its_page))
    return [text]


def _objects(value, run, item=None):
    """The innermost items of lists, or else the whole reply, that hold the run's id, address or value."""
    item = item or value
    if isinstance(value, list):
        for one in value:
            yield from _objects(one, run, one if isinstance(one, dict) else item)
    elif isinstance(value, dict):
        for name, one in value.items():
            if name not in _POINTERS:
                yield from _objects(one, run, item)
    elif value in (str(run.id), run.permalink, run.value):
        yield item


def _elements(root, run, is_its_page):
    for element in root.walk():
        if element.tag == "meta":
            content = element.attributes.get("content") or ""
            if run.figure in content and not is_its_page:
                yield content
        elif _shows(element, run):
            yield root.text if is_its_page else _item_around(element).text


def _shows(element, run):
    """It gives the run's number, or links to the run by its name."""
    if any(isinstance(child, str) and run.figure in child for child in element.children):
        return True
    address = element.attributes.get("href") or ""
    if not re.search(rf"/runs/(run/)?{run.id}(/change/)?(#|$)", address):
        return False
    return run.implementation.title in element.text


def _item_around(element):
    """The row or entry that holds the element, or else the card that is a link, or else the whole page."""
    lineage = element.lineage()
    for one in lineage:
        if one.tag in _ITEMS or "entry" in (one.attributes.get("class") or "").split():
            return one
    cards = (one for one in lineage[1:] if one.tag == "a")
    return next(cards, lineage[-1])
