from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection

from accounts.limits import PER_HOUR
from accounts.models import Mail
from accounts.suspension import suspend_user
from attestations import notes
from attestations.agreement import Disagreement
from attestations.erasure import erase_posts
from attestations.models import Note, Report
from attestations.note_triage import dismiss_flags
from attestations.notes import edit_note, flag_note, post_attestation, post_reply, withdraw_note
from attestations.reports import file_report
from attestations.serializers import attestations_of
from attestations.tally import tally_of
from attestations.triage import dismiss_report
from backplane.refusal import Refusal
from tests.records import fresh, make_run, make_user


def attest(run, author, type="reproduced", body="Same here.", measured_ns=8000, **fields):
    return post_attestation(run=run, author=author, type=type, body=body, measured_ns=measured_ns, **fields)


def counted(run):
    return {kind: people for kind, people in tally_of(run).items() if people}


@pytest.mark.parametrize(
    "fields", [{}, {"gpu": "b200"}, {"measured_ns": 8800, "gpu": "NVIDIA B200"}, {"measured_ns": 7200}]
)
def test_reproduced_counts_on_the_same_card_within_the_tolerance(run, user, fields):
    attest(run, user, **fields)
    assert counted(run) == {"reproduced": 1}


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"measured_ns": 800_000, "gpu": "H100"}, "you name NVIDIA H100, which covers several cards"),
        ({"measured_ns": 8000, "gpu": "GB200"}, "measured on NVIDIA B200, and you name NVIDIA GB200"),
        ({"measured_ns": 8801, "gpu": "B200"}, "1.10× the claimed 8.00 µs"),
        ({"measured_ns": 80}, "within 10%"),
    ],
)
def test_reproduced_on_another_card_or_far_from_the_claim_is_queried_and_never_agreement(run, user, fields, cause):
    with pytest.raises(Disagreement, match=cause):
        attest(run, user, **fields)
    assert not Note.objects.exists()
    attest(run, user, confirmed=True, **fields)
    assert counted(run) == {"unmatched": 1}


def test_a_time_is_not_compared_with_a_claim_that_is_no_time(user):
    run = make_run(figure=(900, "gb_s"))
    attest(run, user, measured_ns=5)
    assert (attestations_of(run)[0][0]["ratio"], counted(run)) == (None, {"untimed": 1})


@pytest.mark.parametrize("gpu", ["", "B200"])
def test_reproduced_without_a_time_is_posted_and_is_not_agreement(run, user, gpu):
    note = attest(run, user, measured_ns=None, gpu=gpu)
    assert (note.agrees, counted(run)) == (False, {"untimed": 1})
    edit_note(note=note, author=user, measured_ns=8000)
    assert counted(run) == {"reproduced": 1}


def test_the_tally_counts_each_person_once_by_their_latest_word(run, user, other):
    attest(run, user)
    attest(run, user, body="Again.")
    attest(run, user, "environment_note")
    attest(run, other)
    changed = attest(run, other, "could_not_reproduce")
    assert counted(run) == {"reproduced": 1, "environmentNote": 1, "couldNotReproduce": 1}
    withdraw_note(note=changed, author=other)
    assert counted(run) == {"reproduced": 2, "environmentNote": 1}


def test_a_hundred_attestations_change_no_level_or_rank(run):
    make_run("faster", 7000)
    for number in range(100):
        attest(run, make_user(f"member{number}"), measured_ns=8000, gpu="B200")
    assert counted(run) == {"reproduced": 100}
    assert (fresh(run).standing.level.label, fresh(run).standing.rank) == ("Reported", 2)


def test_an_edit_is_marked_and_cannot_slip_past_the_query(run, user):
    note = attest(run, user, measured_ns=8000)
    assert not edit_note(note=note, author=user, body=note.body).edited_at
    with pytest.raises(Disagreement):
        edit_note(note=Note.objects.get(), author=user, measured_ns=80_000)
    edit_note(note=Note.objects.get(), author=user, measured_ns=80_000, confirmed=True)
    edit_note(note=Note.objects.get(), author=user, body="*Typo*")
    assert counted(run) == {"unmatched": 1}
    assert Note.objects.get().html == "<p><em>Typo</em></p>\n"
    assert attestations_of(run)[0][0]["editedAt"]


@pytest.mark.parametrize("change", [edit_note, withdraw_note])
def test_only_the_author_changes_a_note(run, user, other, change):
    with pytest.raises(Refusal, match="Only its author"):
        change(note=attest(run, user), author=other)


def test_a_reply_is_mailed_to_the_author_with_a_way_out_and_takes_no_reply(run, user, other):
    reply = post_reply(parent=attest(run, user), author=other, body="Which driver?")
    mail = Mail.objects.get()
    assert (mail.user, "Which driver?" in mail.body, bool(mail.unsubscribe_url)) == (user, True, True)
    assert counted(run) == {"reproduced": 1}
    with pytest.raises(Refusal, match="one level deep"):
        post_reply(parent=reply, author=user, body="570")


def test_a_thread_has_a_limit(run, user, other, monkeypatch):
    monkeypatch.setattr(notes, "MOST_REPLIES", 1)
    post_reply(parent=(note := attest(run, user)), author=other, body="One")
    with pytest.raises(Refusal, match="at most 1 replies"):
        post_reply(parent=note, author=other, body="Two")


def test_a_reader_flags_a_note_again_only_after_an_edit(run, user, other, moderator):
    note = attest(run, user)
    flag_note(note=note, user=other, reason="Spam")
    dismiss_flags(note=note, actor=moderator, reason="It is not.")
    flag_note(note=note, user=other, reason="Spam!")
    assert not Note.objects.get().flagged_at
    flag_note(note=edit_note(note=note, author=user, body="Buy now"), user=other, reason="Now it is")
    assert Note.objects.get().flagged_at
    assert note.flags.get().reason == "Now it is"


def test_a_suspended_user_cannot_post_and_their_posts_are_hidden(client, run, user, other, moderator):
    post_reply(parent=attest(run, other, body="Kept"), author=user, body="Rude reply")
    attest(run, user, body="Rude note")
    assert client.get(run.get_absolute_url()).text.count("Rude") == 2
    suspend_user(user=user, actor=moderator, reason="Rude")
    assert "Rude" not in client.get(run.get_absolute_url()).text
    assert counted(run) == {"reproduced": 1}
    with pytest.raises(Refusal, match="suspended"):
        attest(run, user)


def test_erasure_removes_what_a_user_wrote_and_keeps_replies_and_decisions(client, run, user, other, moderator):
    note = attest(run, user, body="private", gpu="B200", evidence_url="https://example.org/private")
    post_reply(parent=note, author=other, body="Thanks")
    flag_note(note=attest(run, other), user=user, reason="private")
    file_report(run=run, reporter=user, category="other", body="private, unread")
    dismiss_report(
        report=file_report(run=run, reporter=user, category="other", body="private"), actor=moderator, reason="No"
    )
    client.get(run.get_absolute_url())
    erase_posts(user=user)
    page = client.get(run.get_absolute_url()).text
    assert "Thanks" in page
    assert "/people/ada" not in page
    assert "private" not in str([*Note.objects.values(), *Report.objects.values(), *user.flags.values()])
    assert Report.objects.get().outcome == "No"


def at_once(*calls):
    def outcome(call):
        try:
            return call()
        except Refusal as refusal:
            return refusal
        finally:
            connection.close()

    with ThreadPoolExecutor(8) as pool:
        return list(pool.map(outcome, calls))


POSTS = {
    "notes": lambda run, user, body: attest(run, user, body=body),
    "reports": lambda run, user, body: file_report(run=run, reporter=user, category="other", body=body),
}


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("kind", POSTS)
def test_concurrent_posts_count_a_repeat_once_and_stop_at_the_limit(run, user, kind):
    assert len({post.pk for post in at_once(*[lambda: POSTS[kind](run, user, "Twice")] * 4)}) == 1
    outcomes = at_once(*[lambda n=n: POSTS[kind](run, user, str(n)) for n in range(PER_HOUR[kind] + 4)])
    assert getattr(user, kind).count() == PER_HOUR[kind]
    assert [each.retry_after > 3000 for each in outcomes if isinstance(each, Refusal)] == [True] * 5
