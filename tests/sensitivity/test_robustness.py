import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import chirplab
from chirplab.core.errors import InputError
from chirplab.network.weekly import WeeklyNetwork
from chirplab.sensitivity.evidence import Evidence
from chirplab.sensitivity.robustness import agents, timing
from chirplab.sensitivity.robustness.check import outcome
from chirplab.sensitivity.robustness.conclusion import conclude

NO_GRID = {"periods": [], "least_activity": [], "hubs": [], "placebos": 0}
SCORES = {"agent": [0, 1], "week": [1, 1], "score": [1, 2]}


def evidence_of(follows, scores=SCORES, posts=None, **keywords):
    return Evidence.from_tables(follows, scores, posts, True, keywords)


def fitted(estimate, low, high, verdict, axis="half", period=None):
    return {
        "estimate": estimate,
        "ci_low": low,
        "ci_high": high,
        "verdict": verdict,
        "axis": axis,
        "period": period,
    }


EFFECT, NOTHING = fitted(0.1, 0.05, 0.15, "positive"), fitted(0, -0.1, 0.1, "none found")


@pytest.mark.parametrize(
    ("main", "variant", "expected"),
    [
        (EFFECT, fitted(0.5, 0.3, 0.7, "positive"), "agrees"),
        (EFFECT, fitted(-0.1, -0.5, 0.3, "cannot tell"), "too thin"),
        (EFFECT, fitted(0.05, -0.02, 0.12, "none found"), "too thin"),
        (EFFECT, fitted(0, -0.05, 0.05, "none found"), "vanishes"),
        (EFFECT, fitted(0, -0.05, 0.05, "none found", "period", "14-day periods"), "fades"),
        (EFFECT, fitted(-0.1, -0.15, -0.05, "negative", "period", "14-day periods"), "reverses"),
        (EFFECT, fitted(None, None, None, "cannot tell"), "not fitted"),
        (NOTHING, fitted(0, -1, 1, "cannot tell"), "too thin"),
        (NOTHING, NOTHING, "agrees"),
        (NOTHING, EFFECT, "appears"),
        (EFFECT, EFFECT | {"axis": "placebo"}, "false positive"),
    ],
)
def test_a_thin_variant_is_no_reversal(main, variant, expected):
    assert outcome(main, variant) == expected


@pytest.mark.parametrize(
    ("main", "outcomes", "p_holm", "words"),
    [
        (
            EFFECT,
            ["agrees", "agrees", "too thin"],
            1.0,
            "survives: it holds in 2 of 3 variants. The data are too",
        ),
        (EFFECT, ["agrees", "too thin", "too thin"], 1.0, "No variant contradicts"),
        (EFFECT, ["agrees", "vanishes", "not fitted"], 1.0, "survives in part: it holds in 1 of 2"),
        (
            EFFECT,
            ["agrees", "reverses"],
            1.0,
            "not survive: it holds in 1 of 2 variants. The sign reverses in 1 (“v2”)",
        ),
        (
            NOTHING,
            ["agrees", "appears"],
            0.2,
            "survives: of 2 variants, an effect appears in 1 (“v2”), but in none",
        ),
        (NOTHING, ["agrees", "appears"], 0.01, "does not survive"),
        (NOTHING | {"verdict": "cannot tell"}, ["too thin"] * 2, 1.0, "too thin to tell in each of 2"),
        (NOTHING | {"verdict": "cannot tell"}, ["agrees", "too thin"], 1.0, "In 1 of the variants, the data"),
        (NOTHING, ["not fitted"], 1.0, "No variant could be fitted"),
    ],
)
def test_the_sentence_says_which_is_which(main, outcomes, p_holm, words):
    rows = [
        main | {"variant": f"v{n}", "outcome": one, "p_holm": p_holm}
        for n, one in enumerate([None, *outcomes])
    ]
    assert words in conclude(pl.DataFrame(rows))


def test_merged_scores_are_weighted_by_posts():
    scores = {
        "agent": [0, 0, 0],
        "week": [1, 2, 3],
        "score": [10, 40, 7],
        "n_posts": [2, 1, 5],
        "std_error": [3, 8, 1],
    }
    ages = pl.DataFrame({"agent": [0, 0], "week": [1, 2], "age": [1, 2]})
    evidence = evidence_of(
        {"follower": [0], "followee": [1], "week": [1]}, scores, influence={"covariates": ages}
    )
    merged = timing.merged_weeks(evidence, 2)
    assert merged.scores.select("week", "score", "n_posts", "std_error").rows() == [
        (1, 20, 3, 10 / 3),
        (2, 7, 5, 1),
    ]
    assert merged.keywords["influence"]["covariates"].rows() == [(0, 1, 1.5)]


@given(
    st.lists(st.tuples(st.integers(1, 12), st.none() | st.integers(1, 6)), min_size=1, max_size=9),
    st.integers(2, 4),
)
def test_a_period_has_the_network_of_its_last_week(spells, length):
    rows = [(n, n + 1, week, lasts and week + lasts) for n, (week, lasts) in enumerate(spells)]
    follows = pl.DataFrame(
        rows, dict.fromkeys(["follower", "followee", "week", "end_week"], pl.Int64), orient="row"
    )
    merged = timing.merged_weeks(evidence_of(follows), length).follows.rows()
    for period in range(1, 8):
        now, then = (
            {follower for follower, _, first, end in ties if first <= week < (end or 99)}
            for ties, week in ((merged, period), (rows, period * length))
        )
        assert now == then


def test_hubs_have_the_most_partners_in_either_direction():
    follows = {"follower": [1, 2, 0, 4, 5, 4], "followee": [0, 0, 3, 5, 4, 4], "week": [1] * 6}
    evidence = evidence_of(follows, {"agent": list(range(6)), "week": [1] * 6, "score": list(range(6))})
    assert agents.hubs(evidence, 0.01).to_list() == [0]
    assert WeeklyNetwork.from_follows(agents.without(evidence, pl.Series([0])).follows).agents.to_list() == [
        4,
        5,
    ]


def test_a_placebo_hands_on_whole_series_and_keeps_the_threads():
    data, posts = (
        chirplab.simulate(agents=90, posting=0.5, whole_scores=False),
        chirplab.simulate_forum(agents=50, threads=60).posts,
    )
    evidence = evidence_of(data.follows, data.scores, posts)
    placebo = agents.shuffled(evidence, np.random.default_rng(0))
    owners = (
        evidence.scores.join(placebo.scores, on=["week", "score"]).select("agent", "agent_right").unique()
    )
    assert owners.height == owners["agent_right"].n_unique() == 90
    assert (owners["agent"] != owners["agent_right"]).all()
    givers = placebo.posts.join(posts, on="score").select("agent", "agent_right").unique()
    assert givers["agent"].is_unique().all() and (givers["agent"] != givers["agent_right"]).all()
    assert placebo.posts.drop("score").equals(evidence.posts.drop("score"))


def test_an_effect_of_one_half_and_one_subgroup_is_traced_to_them():
    size = {"agents": 500, "weeks": 16, "ties": 16_000, "initial_ties": 0.05, "seed": 1}
    choosy, plain = (chirplab.simulate(selection=selection, **size) for selection in (-1, 0))
    chosen = (pl.col("follower") < 250) & (pl.col("week") > 8)
    follows = pl.concat([choosy.follows.filter(chosen), plain.follows.filter(~chosen)])
    follows = follows.unique(["follower", "followee"], keep="first")
    sides = {"agent": list(range(500)), "side": ["a"] * 250 + ["b"] * 250}
    result = chirplab.check_robustness(follows, plain.scores, attributes=sides, groups="side", **NO_GRID)
    rows = result.tidy().filter(method="association")
    assert dict(rows.select("variant", "outcome").rows()[1:]) == {
        "first half of the time": "vanishes",
        "second half of the time": "agrees",
        "side = a": "agrees",
        "side = b": "vanishes",
    }


def test_a_variant_that_cannot_be_fitted_keeps_its_row():
    data = chirplab.simulate(agents=60, weeks=6)
    grid = NO_GRID | {"periods": [10], "least_activity": [99]}
    result = chirplab.check_robustness(data.follows, data.scores, **grid)
    rows = result.tidy().filter(analysis="influence", outcome="not fitted")
    notes = dict(rows.select("variant", "note").rows())
    assert "whole multiples of 7 days" in notes["10-day periods"]
    assert notes["at least 99 scores"] == "No ties are left."
    assert "four waves" in notes["first half of the time"]
    assert "tie_memory" in result.tidy("untried")["axis"]


@pytest.mark.parametrize(
    ("grid", "words"),
    [
        ({"hubs": [5]}, "share between 0 and 1"),
        ({"periods": [0]}, "at least 1"),
        ({"tie_memories": [2]}, "Only interactions"),
        ({"groups": ["age"]}, "Choose from: side"),
        ({"groups": ["side=c"]}, "include: a, b"),
        ({"periods": range(8, 99), "least_activity": range(1, 99)}, "past the limit"),
    ],
)
def test_bad_choices_are_refused(grid, words):
    follows, sides = {"follower": [0], "followee": [1], "week": [1]}, {"agent": [0, 1], "side": ["a", "b"]}
    with pytest.raises(InputError, match=words):
        chirplab.check_robustness(follows, SCORES, attributes=sides, **grid)
