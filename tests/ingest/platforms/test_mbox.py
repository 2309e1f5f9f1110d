import gzip
from datetime import UTC, datetime
from email.message import EmailMessage

import pytest
from hypothesis import given
from hypothesis import strategies as st

from chirplab.core.errors import InputError
from chirplab.ingest.platforms.quotations import own_words
from chirplab.ingest.platforms.senders import Sender, agent_names
from tests.ingest.platforms.reading import imported

ENVELOPE = "From someone at example.org  Mon May  1 12:00:00 2023\n"
FOOTER = "_" * 47 + "\nTea mailing list\nTea at example.org\nhttps://example.org/mailman/listinfo/tea"


def mail(sender, body, date="Mon, 1 May 2023 12:00:00 +0200", **headers):
    lines = "".join(f"{name.replace('_', '-')}: {value}\n" for name, value in headers.items())
    return f"{ENVELOPE}From: {sender}\nDate: {date}\n{lines}\n{body}\n\n"


def test_a_mailman_archive(tmp_path):
    first = "Milk?\n\nFrom what I know, no.\n>From me, ann at example.org"
    reply = (
        f"On Mon, May 1, 2023 at 12:00 PM Ann Lee <\nann at example.org> wrote:\n> Milk?\n\nDéjà.\n{FOOTER}"
    )
    may = mail("ann at example.org (Ann Lee)", first, Message_ID="<1.ann@example.org>")
    june = mail(
        "=?iso-8859-1?q?J=F6rg_Ott?= <jo@example.de>",
        reply,
        Message_ID="<2@example.de>",
        In_Reply_To="<1.ann@example.org> (Ann Lee's message)",
    )
    june += mail("ANN@Example.org", "Well.", "never", References="<1.ann@example.org>\n\t<2@example.de>")
    (tmp_path / "2023-May.txt").write_text(may)
    (tmp_path / "2023-June.txt.gz").write_bytes(gzip.compress(june.replace("\n", "\r\n").encode("cp1252")))
    posts, follows, dropped = imported("mbox", tmp_path, notes := [])
    assert posts.select("agent", "text", "kind").rows() == [
        ("Jörg Ott", "Déjà.", "comment"),
        ("Ann Lee", "Well.", "comment"),
        ("Ann Lee", "Milk? From what I know, no. From me,", "original"),
    ]
    ids = posts["post_id"]
    assert posts["parent_id"].to_list() == [ids[2], ids[0], None] and ids.n_unique() == 3
    assert posts["time"].to_list() == [datetime(2023, 5, 1, hour, tzinfo=UTC) for hour in (10, 12, 10)]
    assert "example" not in posts.write_csv() and (follows, dropped) == (None, {})
    written = len(first) - len(">") + len(reply) + len("Well.")
    assert f"{(len(reply) - len('Déjà.')) / written:.0%} of all characters" in notes[0]


def test_mime_gives_the_plain_part_or_else_the_html_and_never_an_attachment(tmp_path):
    both, html = EmailMessage(), EmailMessage()
    both.set_content("plain é", cte="base64")
    both.add_alternative("<p>rich</p>", subtype="html")
    html.set_content("<p>mine</p><blockquote>theirs</blockquote><p>-- <br>Ann</p>", subtype="html")
    html.add_attachment("attached", filename="a.txt")
    html.add_attachment(both)
    (tmp_path / "a.mbox").write_text("".join(f"{ENVELOPE}From: a@b.org\n{part}\n" for part in (both, html)))
    assert imported("mbox", tmp_path)[0]["text"].to_list() == ["plain é", "mine"]


def test_another_kind_of_file_is_refused(tmp_path):
    (tmp_path / "a.txt").write_text("\nagent,time,text\n")
    with pytest.raises(InputError, match=r"a\.txt, line 2: this is no mbox file"):
        imported("mbox", tmp_path)


PEOPLE = {
    "Ann Lee": [
        "ann.lee at example.org (Ann Lee)",
        "@nn@|ee @end|ng |rom ex@mp|e@org (Annie)",
        "@nn@iee m@iii@g oii ex@mpie@org (@nn@iee m@iii@g oii ex@mpie@org)",
        '"LEE, Ann B." <al@work.com>',
        "al@work.com",
        "tea at lists.org (Ann Lee via Tea)",
        "\"'Ann Lee' via Tea\" <tea@googlegroups.com>",
    ],
    "Bob Ray": ["Bob Ray via Tea <tea@lists.org>", "Bob Ray <noreply@forum.org>"],
    "Cy Fox": ["Cy Fox <noreply@forum.org>"],
    "Dee": ["Dee via Tea <tea@lists.org>"],
    "John ": ["John <john@one.org>", "john@one.org"],
    "John": ["John <john@two.org>"],
    "Sender": ['"eve@one.org" <eve@one.org>', "eve at one.org (eve at one.org)"],
}


@given(st.permutations([header for headers in PEOPLE.values() for header in headers]))
def test_one_person_is_one_agent_in_any_order(headers):
    senders = {header: Sender.from_headers(header, "") for header in headers}
    names = agent_names(senders.values())
    found = {person: {names[senders[header]] for header in written} for person, written in PEOPLE.items()}
    assert [len(agents) for agents in found.values()] == [1] * len(PEOPLE)
    assert len(set(names.values())) == len(PEOPLE)
    assert all(
        agent.startswith(person[:3]) and "@" not in agent for person in found for agent in found[person]
    )


@pytest.mark.parametrize(
    "text",
    [
        "> theirs\nmine\n>> older\n\nmore",
        "mine\nmore\n\nOn 1 May 2023, Bob wrote:\n\n> theirs",
        "Am 01.05.23 um 12:00 schrieb Bob <b@c.de>:\n> theirs\nmine\nBob> theirs\n| theirs\nmore",
        "mine more\nOn Mon, 1 May 2023 at 12:00, Bob\n<b@c.org>\nwrote:\ntheirs, unmarked",
        "mine more\n\n-----Original Message-----\nFrom: Bob\n\ntheirs",
        "-----Original Message-----\n> theirs\nmine more",
        "mine more\n" + "_" * 32 + "\nFrom: Bob <b@c.org>\nSent: Monday\n\ntheirs",
        "mine more\n-- \nAnn Lee\nProfessor of Tea",
        "mine more\n\nSent from my iPhone\n\n\t[[alternative HTML version deleted]]\n" + FOOTER,
        "mine more\n-------------- next part --------------\nAn HTML attachment was scrubbed...\nURL: <x>",
    ],
)
def test_only_the_authors_lines_are_kept(text):
    assert own_words(text).split() == ["mine", "more"]


@pytest.mark.parametrize(
    "text",
    [
        "In 1859 Darwin wrote:\nthere is grandeur, and I agree\n",
        "From: the bottom of my heart\nthanks",
        "x > y\n\n| a | b |\n|---|---|",
        "one\n--\n" + "a further line\n" * 20,
    ],
)
def test_ordinary_prose_is_untouched(text):
    assert own_words(text) == text
