import subprocess
import sys
from datetime import UTC, datetime
from xml.sax.saxutils import quoteattr

import pytest
from hypothesis import given
from hypothesis import strategies as st

from chirplab import Study
from chirplab.core.errors import InputError
from chirplab.core.limits import MAX_RECORD_BYTES
from chirplab.ingest.platforms.markup import from_html, from_markdown
from tests.ingest.platforms.reading import imported

WHEN = "2018-03-12T17:00:45.567"


def row(**fields):
    fields = {"CreationDate": WHEN} | fields
    return "<row " + " ".join(f"{name}={quoteattr(str(value))}" for name, value in fields.items()) + " />\n"


def site(folder, posts="", comments="", prolog=""):
    for name, rows in (("Posts", posts), ("Comments", comments)):
        text = f'<?xml version="1.0" encoding="utf-8"?>{prolog}\n<{name.lower()}>\n{rows}</{name.lower()}>'
        (folder / f"{name}.xml").write_text(text, "utf-8-sig")
    return folder


def test_real_sample_has_the_known_counts(shared_data):
    posts, _, dropped = imported("stackexchange", shared_data / "stackexchange")
    assert posts["agent"].n_unique() == 402
    replies = posts.join(posts, left_on="parent_id", right_on="post_id").select("agent", "agent_right")
    to_others = replies.filter(replies["agent"] != replies["agent_right"])
    assert (to_others.height, to_others.n_unique()) == (3288, 1771)
    assert posts.height + sum(n for why, n in dropped.items() if why.startswith("posts")) == 1986 + 3413
    assert not posts["text"].str.contains("<p>|&quot;|href=").any()


def test_replies_name_their_parents_and_every_other_row_is_counted(tmp_path):
    posts, follows, dropped = imported(
        "stackexchange",
        site(
            tmp_path,
            row(Id=2, PostTypeId=2, ParentId=5, OwnerUserId=20, Body="<p>before its question</p>")
            + row(Id=5, PostTypeId=1, OwnerUserId=10, Title="Is a < b?", Body="<p>Why</p>")
            + row(Id=3, PostTypeId=2, ParentId=5, OwnerUserId=10, Body="<p>mine</p>")
            + row(Id=6, PostTypeId=1, Body="deleted")
            + row(Id=7, PostTypeId=1, OwnerUserId=-1, Body="bot")
            + row(Id=8, PostTypeId=5, OwnerUserId=10, Body="wiki"),
            row(Id=1, PostId=3, UserId=30, Text='*"five words of somebody else"* is "odd"')
            + row(Id=2, PostId=6, UserId=30, Text="> their line\nmy line"),
        ),
    )
    assert posts["text"].to_list()[1:] == ["Is a < b?\nWhy", "mine", 'is "odd"', "my line"]
    assert posts["time"][0] == datetime(2018, 3, 12, 17, 0, 45, 567000, UTC)
    assert posts["post_id"].n_unique() == 5
    assert posts["parent_id"].to_list() == ["post-5", None, "post-5", "post-3", "post-6"]
    assert follows is None and sorted(dropped.values()) == [1] * 3


@pytest.mark.parametrize(
    ("html", "words"),
    [
        ("<p>a</p><blockquote><p>x<code>y</code></p><blockquote>z</blockquote></blockquote><p>b</p>", "a b"),
        ("<ul><li>one</li><li>t<em>w</em>o</li></ul><pre>code</pre>", "one two"),
        ("<p>Let $x_1$ and $$y$$ cost $5 or $10 &amp; see https://a.b/c</p>", "Let and cost $5 or $10 & see"),
    ],
)
def test_html_keeps_only_own_words(html, words):
    assert from_html(html) == words


def test_markdown_keeps_only_own_words():
    text = "# Hi\n\n> quoted\nstill quoted\n\n**Bold** [link](http://a.b) `code` a <code> b"
    text += "\n\n```\nblock\n```\n- end"
    assert from_markdown(text) == "Hi Bold link a <code> b end"


@given(st.lists(st.text("abcé漢", min_size=1), max_size=8))
def test_plain_words_pass_unchanged(words):
    text = " ".join(words)
    assert from_html(f"<p>{text}</p>") == from_markdown(text) == text


@pytest.mark.parametrize(
    ("posts", "prolog", "message"),
    [
        ('<row Body="&a;" />', '<!DOCTYPE posts [<!ENTITY a "aaaa">]>', "line 1: a DOCTYPE"),
        ("<row>" * 1000, "", "only <row> elements directly inside"),
        (row(Id=1, PostTypeId=1, OwnerUserId=1)[:-9], "", "damaged or cut short"),
        (row(Id=1, PostTypeId=1, OwnerUserId=1, CreationDate="soon"), "", "line 3: CreationDate 'soon'"),
        (row(Id="x", PostTypeId=1, OwnerUserId=1), "", "Id 'x' is not a whole number"),
    ],
    ids=["entity", "nesting", "cut", "time", "id"],
)
def test_bad_xml_names_the_file_and_line(tmp_path, posts, prolog, message):
    with pytest.raises(InputError, match=f"Posts.xml.*{message}"):
        imported("stackexchange", site(tmp_path, posts, prolog=prolog))


def test_a_huge_row_is_refused(tmp_path):
    with pytest.raises(InputError, match="past the limit of 16 MB"):
        imported("stackexchange", site(tmp_path, f'<row Body="{"a" * (MAX_RECORD_BYTES + 2**21)}" />'))


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"is not a folder with Posts\.xml"):
        imported("stackexchange", tmp_path)


def test_comments_need_no_id(tmp_path):
    comments = row(PostId=1, UserId=2, Text="one") + row(PostId=1, UserId=3, Text="two")
    study = Study(tmp_path / "study")
    (tmp_path / "dump").mkdir()
    dump = site(tmp_path / "dump", row(Id=1, PostTypeId=1, OwnerUserId=1, Body="why"), comments)
    study.load(platform="stackexchange", dump=dump)
    assert sorted(study.documents()["text"]) == ["one", "two", "why"]


def test_words_of_other_people_and_later_weeks_are_not_the_posts(tmp_path):
    edits = [(10, "2018-03-19T17:00:00"), (10, "2018-03-19T17:01:00"), (99, WHEN), (99, WHEN)]
    question = {"PostTypeId": 1, "OwnerUserId": 10, "Title": "Now", "Body": "<p>latest</p>"}
    rows = [
        row(Id=n, LastEditorUserId=who, LastEditDate=when, **question) for n, (who, when) in enumerate(edits)
    ]
    notes = []
    posts, _, _ = imported("stackexchange", site(tmp_path, "".join(rows)), notes)
    assert posts["text"].to_list() == ["Now\nlatest", None, None, None]
    assert "text of 3 posts is left out" in notes[0]
    history = [
        (2, 5, "edited"),
        (2, 2, "**first**\n\n<blockquote>theirs</blockquote>"),
        (1, 2, "own"),
        (2, 1, "Then"),
    ]
    rows = "".join(row(PostId=post, PostHistoryTypeId=kind, Text=text) for post, kind, text in history)
    (tmp_path / "PostHistory.xml").write_text(f"<posthistory>{rows}</posthistory>")
    assert imported("stackexchange", tmp_path)[0]["text"].to_list() == [
        "Now\nlatest",
        "own",
        "Then\nfirst",
        None,
    ]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_references_that_xml_forbids(tmp_path, encoding):
    post = row(Id=1, PostTypeId=1, OwnerUserId=1, Body="press X now").replace(
        "X", "&#x0E;&#x2318;&#xA;&#27;&#xD83D;"
    )
    for file in site(tmp_path, post).iterdir():
        file.write_text(file.read_text("utf-8-sig").replace("utf-8", encoding), encoding)
    assert imported("stackexchange", tmp_path)[0]["text"].to_list() == ["press ⌘ now"]


def test_loading_threads_needs_no_compiler_and_no_other_heavy_library(tmp_path):
    posts = row(Id=1, PostTypeId=1, OwnerUserId=1, Body="Why?")
    dump = site(tmp_path, posts, row(Id=1, PostId=1, UserId=2, Text="Because."))
    program = """import sys, chirplab
study = chirplab.Study(sys.argv[1])
study.load(platform="stackexchange", dump=sys.argv[2])
print(study.follows().height, *{"numba", "pandas", "networkx", "scipy"} & set(sys.modules))"""
    printed = subprocess.check_output([sys.executable, "-c", program, tmp_path / "study", dump], text=True)
    assert printed.split() == ["1"]
