"""Reading a page as a person would."""

import html
import re


def words(response):
    """The text of a response's body, or of a piece of HTML, with one space between its words."""
    markup = response if isinstance(response, str) else response.text
    body = markup.split("</head>", 1)[-1]
    text = html.unescape(re.sub(r"<[^>]+>", " ", body))
    return " ".join(text.split())


def section(response, name):
    return re.search(rf'<section id="{name}">.*?</section>', response.text, re.DOTALL)[0]


def rows(response, name):
    """The text of each row of the tables in a section, without their heads."""
    found = re.findall(r"<tr[^>]*>\s*<td.*?</tr>", section(response, name), re.DOTALL)
    return [words(row) for row in found]
