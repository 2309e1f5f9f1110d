import json

import polars as pl
import pytest

from chirplab import Study
from chirplab.core.errors import InputError
from tests.ingest.platforms.test_json_platforms import FOLLOWS, capture, event, item, thread
from tests.ingest.platforms.test_oasis import simulation
from tests.ingest.platforms.test_stackexchange import row, site


def stackexchange(folder):
    posts = row(Id=1, PostTypeId=1, OwnerUserId=1, Body="good") + row(
        Id=2, PostTypeId=2, OwnerUserId=2, Body="=x"
    )
    return site(folder, posts, row(Id=1, PostId=1, UserId=3, CreationDate="soon", Text="bad"))


def oasis(folder):
    post = [(1, 1, None, "good", None, 0), (2, 1, None, b"\xff", None, 0)]
    return simulation(folder, post=post, trace=[(1, 1, "unfollow", "{}")])


def bluesky(folder):
    return capture(
        folder, [FOLLOWS[0][:-9], event(0, "feed.post", "1", {"text": "good"}), '{"did": "\\ud83d"}']
    )


def moltbook(folder):
    thread(folder, item("c", "bob", content="bad", created_at="soon"))
    (folder / "posts/q.json").write_text(json.dumps({"post": item("q", "cat")})[:-5])
    return folder


@pytest.mark.parametrize(
    ("write", "text", "rejected"),
    [
        (stackexchange, "good", ["ParentId is missing", "CreationDate 'soon'"]),
        (oasis, "good", ["is not text", "info has no followee_id"]),
        (bluesky, "good", ["no Jetstream event", "cut short"]),
        (moltbook, "Title", ["created_at 'soon'", "cut short"]),
    ],
)
def test_bad_records_stop_a_load_or_are_listed_and_counted(tmp_path, write, text, rejected):
    (tmp_path / "dump").mkdir()
    study, source = Study(tmp_path / "study"), {"platform": write.__name__, "dump": write(tmp_path / "dump")}
    with pytest.raises(InputError, match="--skip-bad-rows"):
        study.load(**source)
    funnels = study.load(**source, skip_bad_rows=True).funnels
    assert study.documents()["text"].to_list() == [text]
    assert sum(funnel.dropped.get("bad rows, listed in rejects.csv", 0) for funnel in funnels.values()) == 2
    reasons = pl.read_csv(tmp_path / "study/rejects.csv")["reason"]
    assert all(part in reason for part, reason in zip(rejected, reasons, strict=True))
