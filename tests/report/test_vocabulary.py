import polars as pl
import pytest
from matplotlib.figure import Figure

from chirplab.core.results import Result
from chirplab.report.vocabulary import Vocabulary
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
    text = f"weekly mood, exam week, nodematch(week), “my week”, `--weeks 3` and {words.name('Week')}"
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
