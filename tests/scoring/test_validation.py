import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from statsmodels.stats.inter_rater import cohens_kappa
from statsmodels.stats.proportion import proportion_confint

from chirplab.core.errors import InputError
from chirplab.scoring.traits import load_trait
from chirplab.scoring.validation.agreement import compare_scores
from chirplab.scoring.validation.labels import evaluate_scorer
from chirplab.scoring.validation.reliability import measure_reliability


class Averaging:
    """Scores a text of numbers by their mean, so that the right answers are known."""

    name, trait = "averaging", load_trait()

    def __init__(self, shift=0):
        self.shift, self.seen = shift, []

    def second_run(self):
        return Averaging(shift=1)

    def score(self, texts, executor=None):
        self.seen += texts
        rows = [
            (None, "refused")
            if "?" in text
            else (np.mean([float(x) for x in text.split()]) + self.shift, None)
            for text in texts
        ]
        return pl.DataFrame(rows, {"score": pl.Float64, "note": pl.String}, orient="row")


def labelled(low, high, labels=("\uff2dale.", " female")):
    return {
        "text": [str(x) for x in [*low, *high]],
        "label": [labels[0]] * len(low) + [labels[1]] * len(high),
    }


def row(result, measure, **where):
    return result.tidy().filter(measure=measure, **where).row(0, named=True)


def test_the_published_table_follows_from_its_counts():
    result = evaluate_scorer(labelled([30] * 397 + [70] * 103, [70] * 440 + [30] * 60), Averaging())
    values = {(measure, pole): value for measure, pole, value in result.tidy().filter(run="1")[:, 1:4].rows()}
    published = {
        ("accuracy", None): 0.84, ("recall", "feminine"): 0.88, ("recall", "masculine"): 0.79,
        ("f_score", "feminine"): 0.84, ("f_score", "masculine"): 0.83,
    }  # fmt: skip
    assert {key: round(values[key], 2) for key in published} == published
    assert values["precision", "feminine"] == 440 / 543
    accuracy = row(result, "accuracy")
    assert (accuracy["ci_low"], accuracy["ci_high"]) == pytest.approx(
        proportion_confint(837, 1000, method="wilson")
    )
    assert len(result.plot().patches) == 2


def test_fifty_missing_scores_and_other_labels_are_counted_apart():
    table = pl.DataFrame(labelled([10, 50, 49, "?"], [51, 50, 20]))
    table = pl.concat([table, pl.DataFrame({"text": ["1", "2"], "label": ["nonbinary", None]})])
    result = evaluate_scorer(table, Averaging())
    assert [row(result, name)["value"] for name in ("accuracy", "accuracy_of_all", "exactly_50")] == [
        3 / 4,
        3 / 6,
        2,
    ]
    assert row(result, "balanced_accuracy")["value"] == (1 + 1 / 2) / 2
    assert result.dropped == {
        "texts with no label or another label": 2,
        "run 1, refused": 1,
        "run 2, refused": 1,
    }
    assert [row(result, name)["value"] for name in ("same_class", "same_score", "mean_difference")] == [
        0.5,
        0,
        1,
    ]


@given(*[st.lists(st.integers(45, 55), min_size=2, max_size=30)] * 2)
def test_auc_is_mann_whitneys_with_delongs_interval(low, high):
    auc = row(evaluate_scorer(labelled(low, high), Averaging(), repeat=False), "auc")
    assert auc["value"] == pytest.approx(stats.mannwhitneyu(high, low).statistic / len(low) / len(high))
    wins = (np.sign(np.subtract.outer(high, low)) + 1) / 2
    error = np.sqrt(wins.mean(0).var(ddof=1) / len(low) + wins.mean(1).var(ddof=1) / len(high))
    if error < 1e-12:
        assert auc["ci_low"] is None and auc["note"]
    else:
        width = np.diff(stats.logistic.ppf([auc["ci_low"], auc["ci_high"]]))[0]
        assert width * wins.mean() * (1 - wins.mean()) == pytest.approx(2 * stats.norm.ppf(0.975) * error)


def test_unknown_labels_are_never_guessed_and_cost_nothing():
    table, scorer = labelled([10, 20], [80, 90], labels=(0.0, 1.0)), Averaging()
    for given_labels in ({}, {"high_label": "2"}, {"low_label": 1, "high_label": "1"}):
        with pytest.raises(InputError, match="Its labels are: '0', '1'"):
            evaluate_scorer(table, scorer, **given_labels)
    assert scorer.seen == []
    assert row(evaluate_scorer(table, scorer, high_label="1"), "auc")["value"] == 1
    assert row(evaluate_scorer(table, scorer, low_label=1), "auc")["value"] == 0


def test_a_scorer_that_never_answers_gives_reasons_and_no_numbers():
    result = evaluate_scorer(labelled(["?"], ["?"]), Averaging())
    table = result.tidy().filter(pl.col("measure") != "exactly_50")
    assert table["value"].null_count() == table.height and not table["note"].has_nulls()
    assert result.plot().texts


def test_agreement_matches_scipy_and_statsmodels():
    rng = np.random.default_rng(0)
    a = rng.integers(45, 56, (20, 5))
    b = a + rng.integers(-2, 4, a.shape)
    first = pl.DataFrame(
        {"agent": np.repeat(range(20), 5), "week": np.tile(range(1, 6), 20), "score": a.ravel()}
    )
    second = first.with_columns(pl.col("agent").cast(pl.String), score=b.ravel()).reverse()
    result = compare_scores(pl.concat([first, first[:2].with_columns(agent=pl.lit(99, pl.Int64))]), second)
    within = [(x - x.mean(1, keepdims=True)).ravel() for x in (a, b)]
    a, b = a.ravel(), b.ravel()
    assert dict(result.tidy()[:, :2].rows()) == pytest.approx(
        {
            "same_class": (np.sign(a - 50) == np.sign(b - 50)).mean(),
            "kappa": cohens_kappa(stats.contingency.crosstab(np.sign(a - 50), np.sign(b - 50)).count).kappa,
            "same_score": (a == b).mean(),
            "correlation": stats.pearsonr(a, b).statistic,
            "rank_correlation": stats.spearmanr(a, b).statistic,
            "mean_difference": (b - a).mean(),
            "mean_absolute_difference": abs(b - a).mean(),
            "within_correlation": stats.pearsonr(*within).statistic,
        }
    )
    assert result.dropped["documents scored only by first"] == 2
    assert len(result.plot().collections[0].get_offsets()) == 100
    constant = compare_scores(first, first.with_columns(score=0.1))
    assert [row(constant, name)["value"] for name in ("correlation", "within_correlation")] == [None, None]


def documents(agents, weeks, weekly_sd, posts=4, seed=0):
    """Between agents the variance is 100; each post adds noise of variance 100."""
    rng = np.random.default_rng(seed)
    true = rng.normal(50, 10, (agents, 1, 1)) + rng.normal(0, weekly_sd, (agents, weeks, 1))
    values = (true + rng.normal(0, 10, (agents, weeks, posts))).reshape(-1, posts)
    keys = {"agent": np.repeat(range(agents), weeks), "week": np.tile(range(1, weeks + 1), agents)}
    return pl.DataFrame(keys | {"posts": values.astype(str).tolist()})


@pytest.mark.parametrize("weekly_sd", [0, 5])
def test_reliability_recovers_planted_variances(weekly_sd):
    result = measure_reliability(documents(700, 8, weekly_sd), Averaging(), sample=3000)
    true, noise = weekly_sd**2, 100 / 4
    planted = {
        "reliability": (100 + true) / (100 + true + noise),
        "noise_variance": noise,
        "within_reliability": true / (true + noise),
        "within_variance": true + noise,
        "true_within_variance": true,
        "within_variance_left": true / (true + noise),
    }
    for measure, value, low, high, *_ in result.tidy().rows():
        assert (
            abs(value - planted[measure])
            <= 0.8 * (high - low)
            < 0.25 * max(planted[measure], 25 ** ("true" in measure))
        )
    assert f"{result.value('within_variance_left'):.0%} of the week-to-week" in result.conclusion


def test_reliability_is_spearman_brown_of_the_halves():
    result = measure_reliability(documents(30, 4, 5, posts=3), Averaging())
    halves = result.tidy("halves")
    within = halves.select(pl.col("first", "second") - pl.col("first", "second").mean().over("agent"))
    for measure, table in (("reliability", halves), ("within_reliability", within)):
        r = stats.pearsonr(table["first"], table["second"]).statistic
        assert result.value(measure) == pytest.approx(2 * r / (1 + r))
    assert len(result.plot().collections[0].get_offsets()) == 120


def test_every_document_is_split_or_counted():
    table, scorer = documents(10, 3, 5, posts=5), Averaging()
    odd = pl.DataFrame({"agent": [50, 51, 52], "week": 1, "posts": [["1"], ["2"], ["?", "3"]]}, table.schema)
    result = measure_reliability(pl.concat([table, odd]), scorer)
    assert list(result.dropped.values()) == [2, 0, 1]
    halves = [text.split() for text in scorer.seen]
    assert [sorted(a + b) for a, b in zip(halves[:60:2], halves[1:60:2], strict=True)] == table[
        "posts"
    ].list.sort().to_list()
    assert {len(half) for half in halves[:60]} == {2, 3}
    sampled = measure_reliability(table, scorer, sample=20)
    assert sampled.dropped["documents outside the sample"] == 10
    assert sampled.tidy().equals(measure_reliability(table.reverse(), scorer, sample=20).tidy())


@pytest.mark.parametrize(
    ("table", "reason"),
    [
        (documents(9, 2, 5, posts=1), "a document that can be split"),
        (documents(9, 1, 5), "two documents that can be split"),
        (documents(9, 3, 5).with_columns(posts=pl.lit(["0.1", "0.1"])), "do not vary"),
    ],
)
def test_too_little_to_split_says_why(table, reason):
    result = measure_reliability(table, Averaging())
    assert result.value("within_reliability") is None
    assert reason in result.conclusion


def test_ratings_get_correlations_with_scipys_interval():
    rng = np.random.default_rng(0)
    ratings = rng.integers(-4, 5, 60) / 2
    scores = (50 + 5 * ratings + rng.normal(0, 8, 60)).round()
    table = {"text": [*scores.astype(str), "?", "1"], "label": [*ratings.astype(str), "2", "NA"]}
    result = evaluate_scorer(table, Averaging(), repeat=False)
    pearson, ours = stats.pearsonr(ratings, scores), row(result, "correlation")
    assert [ours[name] for name in ("value", "ci_low", "ci_high", "n")] == pytest.approx(
        [pearson.statistic, *pearson.confidence_interval(), 60]
    )
    assert result.value("rank_correlation") == pytest.approx(stats.spearmanr(ratings, scores).statistic)
    assert list(result.dropped.values()) == [1, 1]
    assert len(result.plot().collections[0].get_offsets()) == 60


def test_one_word_among_ratings_is_named_and_two_ratings_can_be_classes():
    table = {"text": list(map(str, range(12))), "label": [*map(str, range(11)), "unsure"]}
    with pytest.raises(InputError, match="Its labels are: 'unsure', '0'"):
        evaluate_scorer(table, Averaging())
    assert evaluate_scorer(table, Averaging(), low_label=1, high_label=9).value("auc") == 1
