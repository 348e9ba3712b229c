"""The manual as the site serves it."""

import re

from catalog import manual
from catalog.manual import chapters, read_chapter


def chapters_linked_from(html):
    return re.findall(r'href="/docs/([\w-]+)"', html)


def test_links_point_at_the_site_or_are_left_as_text():
    html = read_chapter("t", "[a](api.md#lists) [b](../README.md) [c](#here) [d](https://example.org/x.md)").html
    assert '<a href="/docs/api#lists">a</a> <a>b</a> <a href="#here">c</a>' in html
    assert '<a href="https://example.org/x.md">d</a>' in html


def test_headings_have_the_anchors_that_github_gives_them():
    assert '<h2 id="2-a-runs-id">' in read_chapter("t", "## 2. A run's `id`").html


def test_html_in_a_page_is_shown_as_text():
    html = read_chapter("t", "<b>\n\n```sh\n<i>\n```").html
    assert "&lt;b&gt;" in html
    assert "&lt;i&gt;" in html


def test_a_table_scrolls_and_is_aligned_without_inline_styles():
    html = read_chapter("t", "| n |\n|--:|\n| 1 |\n").html
    assert '<div class="scroll" tabindex="0"><table>' in html
    assert '<td class="num">' in html
    assert "style=" not in html


def test_output_is_set_apart_from_its_command():
    html = read_chapter("t", "```sh\necho a\n```\n\n```text\na\n```").html
    command = '<pre tabindex="0"><code>echo a\n</code></pre>'
    output = '<pre tabindex="0" class="output"><code>a\n</code></pre>'
    assert html == command + output


def test_the_title_and_summary_are_the_first_heading_and_paragraph():
    chapter = read_chapter("t", "# The `title`\n\nOne [line](api.md)\nand another.\n\nMore.")
    assert (chapter.title, chapter.summary) == ("The title", "One line and another.")


def test_the_contents_list_every_page_in_reading_order(client, db):
    main = client.get("/docs").text.partition("<main")[2].partition("</main>")[0]
    assert re.findall(r"<h2>(\w+)</h2>", main) == ["Tasks", "Reference", "Developing"]
    assert chapters_linked_from(main) == list(chapters())


def test_a_page_lists_the_others_and_marks_itself(client, db):
    navigation = client.get("/docs/glossary").text.partition('<nav aria-label="Manual">')[2].partition("</nav>")[0]
    assert chapters_linked_from(navigation) == list(chapters())
    assert re.findall(r'href="([^"]+)"\s+aria-current="page"', navigation) == ["/docs/glossary"]


def test_the_manual_serves_its_images_and_no_other_file(client, db, tmp_path, monkeypatch):
    # The pages are read once, and must come from the real folder.
    chapters()
    (tmp_path / "run.png").write_bytes(b"image")
    (tmp_path / "notes.txt").write_text("no")
    monkeypatch.setattr(manual, "FOLDER", tmp_path)
    assert 'src="/docs/run.png"' in read_chapter("t", "![a run](run.png)").html
    assert client.get("/docs/run.png").getvalue() == b"image"
    assert client.get("/docs/notes.txt").status_code == 404
