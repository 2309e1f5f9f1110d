import html
import re

import polars as pl
import pytest
from matplotlib.figure import Figure

import chirplab
from chirplab.core.results import Result
from chirplab.report.vocabulary import Vocabulary, as_name
from chirplab.store.manifest import Calendar, Manifest, ScoreSet, Ties

TEXT = "Weekly scores of a followee in 2 weeks, last week's and the whole period"


def vocabulary(days=28, trait="mood", results=None, **ties):
    scores = ScoreSet(trait, "supplied", {}, "", "", 1, 0, 0)
    manifest = Manifest(calendar=Calendar("2024-01-01", period=days), ties=Ties(**ties), score_sets=[scores])
    return Vocabulary.of(manifest, results or {})


@pytest.mark.parametrize(
    ("days", "ties", "expected"),
    [
        (7, {}, TEXT),
        (7, {"from_replies": True}, TEXT.replace("followee", "partner")),
        (1, {}, "Daily scores of a followee in 2 days, the previous day's and the whole period"),
        (
            28,
            {"kind": "interactions"},
            "28-day scores of a partner in 2 periods, the previous period's and the whole study",
        ),
    ],
)
def test_a_study_has_its_own_words(days, ties, expected):
    assert vocabulary(days, **ties)(TEXT) == expected


def test_users_text_is_never_rewritten():
    result = Result(pl.DataFrame(), {"covariates": ["exam week"], "terms": ["nodematch(week)"]})
    words = vocabulary(trait="weekly_mood", results={"influence": result})
    text = f"weekly mood, exam week, nodematch(week), “my week”, `--weeks 3` and {as_name('Week')}"
    assert words(f"Each week: {text}") == f"Each period: {text}"


def test_tables_and_figures_change_their_own_text_only():
    words = vocabulary()
    table = pl.DataFrame({"first_week": [1, 2], "Word": ["week", "weeks"], "note": ["Too few weeks", None]})
    assert words.table(table).to_dict(as_series=False) == {
        "first_period": [1, 2],
        "Word": ["week", "weeks"],
        "note": ["Too few periods", None],
    }
    ax = Figure().subplots()
    ax.set_yticks([0], ["week"])
    ax.set_xlabel("Week")
    words.figure(ax.figure)
    assert (ax.get_xlabel(), ax.get_yticklabels()[0].get_text()) == ("Period", "week")


@pytest.mark.slow
def test_a_page_in_other_words_keeps_every_name_and_word_of_the_user(tmp_path):
    forum = chirplab.simulate_forum(threads=400, agents=60)
    logs, is_high = forum.write(tmp_path / "logs"), pl.col("score") > pl.col("score").median()
    text = pl.when(is_high).then(pl.lit("one week followees")).otherwise(pl.lit("one weekly weeks"))
    posts = (
        pl.read_parquet(logs["posts"])
        .drop("score", "text", strict=False)
        .join(forum.posts["post_id", "score"], "post_id")
    )
    scores = posts.select("post_id", "score")
    shifts = pl.when(pl.col("agent") % 2 == 0).then(pl.lit("week")).otherwise(pl.lit("in week two"))
    study = chirplab.Study(tmp_path / "study")
    study.load(
        posts=posts.with_columns(text=text).drop("score"),
        scores=scores,
        scores_trait="last week's mood",
        agents=forum.posts.select("agent").unique().with_columns(weeks=shifts),
        period=14,
    )
    scores.with_columns(pl.col("score").reverse()).write_parquet(tmp_path / "control.parquet")
    study.load(scores=tmp_path / "control.parquet", scores_trait="weekly")
    study.analyze(trait="last week's mood", control="weekly", nulls=2, mixing="weeks", reply_groups="weeks")
    study.robustness(groups=["weeks"], periods=[], least_activity=[], hubs=[], tie_memories=[], placebos=0)
    page = html.unescape(study.report().read_text())
    for kept in (
        "scores of last week's mood",
        "Selection, given “weekly”, with",
        "the pair's earlier gap in “weekly”",
        "Mixing by “weeks”",
        "“week” → in week two",
        "weeks = in week two",
        *(f"<td>{word}</td>" for word in ("week", "weeks", "weekly", "followees")),
    ):
        assert kept in page
    assert not re.search("given 14-day|period's mood|in period two|periods =", page)
    assert {"week", "weekly"} <= set(pl.read_csv(study.path / "exports" / "words.csv")["word"])
