"""A note with very many replies."""

import html
import re

import pytest

from attestations.models import Note
from attestations.note_triage import hide_note
from attestations.notes import post_attestation, withdraw_note


@pytest.fixture
def note(run, user):
    return post_attestation(run=run, author=user, type="environment_note", body="The question")


def add_replies(note, author, count):
    bodies = (f"Reply {number}." for number in range(count))
    replies = (Note(run=note.run, parent=note, author=author, body=body, html=body) for body in bodies)
    return Note.objects.bulk_create(replies)


def test_many_replies_make_no_large_page_and_no_large_api_reply(client, run, note, other):
    add_replies(note, other, 2000)
    api = f"/api/v1/runs/{run.pk}"
    for url in (run.get_absolute_url(), f"/runs/{run.pk}/notes", api, f"{api}/attestations"):
        reply = client.get(url)
        assert len(reply.content) < 60_000, url
        assert "Reply 1999." in reply.text
    assert "1,995 earlier replies" in client.get(run.get_absolute_url()).text


def test_every_visible_reply_is_reached_by_links_and_by_the_api(client, run, note, user, other, moderator):
    replies = add_replies(note, other, 50)
    hide_note(note=replies.pop(7), actor=moderator, reason="Spam")
    expected = [reply.body for reply in replies]

    [attestation] = client.get(f"/api/v1/runs/{run.pk}/attestations").json()["attestations"]
    url, listed = attestation["repliesUrl"], []
    while url:
        page = client.get(url).json()
        listed += [reply["body"] for reply in page["items"]]
        url = page["next"]
    assert (listed, attestation["replyCount"]) == (expected, 49)

    withdraw_note(note=note, author=user)
    link, shown = re.search(r'href="([^"]+)">\s*44 earlier', client.get(run.get_absolute_url()).text), []
    while link:
        page = client.get(html.unescape(link[1])).text
        assert "The question" not in page
        shown += re.findall(r"Reply \d+\.", page)
        link = re.search(r'href="([^"]+)" rel="next"', page)
    assert shown == expected


def test_each_replys_own_link_leads_to_a_page_that_shows_it(client, note, other):
    replies = add_replies(note, other, 50)
    for reply in (replies[number] for number in (0, 19, 20, 44, 45, 49)):
        assert f'id="note-{reply.pk}"' in client.get(reply.get_absolute_url(), follow=True).text


def test_a_hidden_note_without_replies_has_no_page_of_them(client, note, moderator):
    hide_note(note=note, actor=moderator, reason="Private")
    urls = [f"/notes/{note.pk}/replies", f"/api/v1/attestations/{note.pk}/replies", f"/notes/{'9' * 30}/replies"]
    assert [client.get(url).status_code for url in urls] == [404] * 3
