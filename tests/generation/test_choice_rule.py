from itertools import permutations

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import gammaln

from chirplab.core.errors import InputError
from chirplab.experiments.run import generate, grow
from chirplab.generation.choice.likelihood import Choices, log_likelihood
from chirplab.generation.choice.rule import fit_choice_rule
from tests.generation.test_rules import grown

PLANTED = {"degree": 1.5, "same_gender": 2.0, "gender=Female": 0.5, "position": -1.0}


def tables(network):
    return network.decisions.with_columns(run=0), network.people.with_columns(run=0)


def planted(seed, weights=PLANTED, **settings):
    return tables(
        grown(np.random.default_rng(seed), rule="logit", weights=weights, attribute="gender", **settings)
    )


def sum_over_orders(x, n_taken, weights):
    appeal = np.exp(x @ weights)
    chances = [
        np.prod([appeal[pick] / np.delete(appeal, order[:place]).sum() for place, pick in enumerate(order)])
        for order in permutations(range(n_taken))
    ]
    return np.log(sum(chances))


@given(st.integers(1, 4), st.integers(1, 6), st.sampled_from([0.1, 1, 3]), st.integers(0, 999))
def test_likelihood_and_derivatives_match_the_sum_over_orders(n_taken, n_left, size, seed):
    rng = np.random.default_rng(seed)
    x, weights = rng.normal(size=(n_taken + n_left, 2)), rng.normal(size=2) * size
    choices = Choices(x, np.arange(len(x)) < n_taken, np.array([0, len(x)]))
    fit, steps = log_likelihood(choices, weights), 1e-4 * np.eye(2)
    assert fit.value == pytest.approx(sum_over_orders(x, n_taken, weights), abs=1e-6)
    slopes = [
        sum_over_orders(x, n_taken, weights + h) - sum_over_orders(x, n_taken, weights - h) for h in steps
    ]
    assert fit.scores[0] == pytest.approx(np.array(slopes) / 2e-4, abs=1e-5)
    bends = [
        log_likelihood(choices, weights - h).scores[0] - log_likelihood(choices, weights + h).scores[0]
        for h in steps
    ]
    assert fit.information == pytest.approx(np.array(bends) / 2e-4, abs=1e-5)


@pytest.mark.parametrize("n_taken", [10, 49, 400, 999])
def test_many_picks_among_equals_have_the_binomial_chance(n_taken):
    choices = Choices(np.zeros((1000, 1)), np.arange(1000) < n_taken, np.array([0, 1000]))
    expected = gammaln(n_taken + 1) + gammaln(1001 - n_taken) - gammaln(1001)
    assert log_likelihood(choices, np.zeros(1)).value == pytest.approx(expected, abs=1e-5)


def test_single_picks_match_statsmodels():
    from statsmodels.discrete.conditional_models import ConditionalLogit

    decisions, people = planted(0, nodes=120, links=1, sample=6)
    rows = decisions.with_columns(pl.col("chosen").list.first()).explode("offered", "degrees")
    gender = people["gender"].to_numpy()
    x = np.column_stack([np.log(rows["degrees"]), gender[rows["offered"]] == gender[rows["chooser"]]])
    taken = (rows["offered"] == rows["chosen"]).to_numpy().astype(int)
    theirs = ConditionalLogit(taken, x, groups=rows["step"].to_numpy()).fit(method="newton", disp=False)
    ours = fit_choice_rule(decisions, people, ["degree", "same_gender"]).tidy()
    assert ours["estimate"].to_numpy() == pytest.approx(theirs.params, abs=1e-4)
    assert (ours["std_error"].to_numpy() / theirs.bse).min() > 0.999


def test_intervals_cover_planted_weights():
    fits = pl.concat(fit_choice_rule(*planted(seed, nodes=150, sample=15)).tidy() for seed in range(100))
    fits = fits.with_columns(truth=pl.col("term").replace_strict(PLANTED))
    assert 0.93 <= fits.select(pl.col("truth").is_between("ci_low", "ci_high").mean()).item() <= 0.98
    assert (
        fits.group_by("term").agg((pl.col("estimate") - pl.col("truth")).mean())["estimate"].abs().max()
        < 0.05
    )


def test_partial_preferential_attachment_has_weight_one(tmp_path):
    degree = grow(tmp_path, rule="partial-preferential", runs=10).choice_rule().tidy().row(0, named=True)
    assert degree["term"] == "degree" and degree["ci_low"] < 1 < degree["ci_high"] < 1.05


def test_neither_the_order_of_answers_nor_of_rows_matters():
    decisions, people = planted(1, nodes=80)
    turned = decisions.with_columns(pl.col("chosen").list.reverse()).reverse()
    assert fit_choice_rule(turned, people.reverse()).weights == pytest.approx(
        fit_choice_rule(decisions, people).weights
    )


def test_a_rule_without_exception_has_no_estimate_but_can_stand_in():
    rule = fit_choice_rule(*planted(0, {"degree": 1, "same_gender": 60}))
    rows = {row["term"]: row for row in rule.tidy().iter_rows(named=True)}
    assert rows["same_gender"]["estimate"] is None and "no finite estimate" in rows["same_gender"]["note"]
    assert rows["degree"]["ci_low"] < 1 < rows["degree"]["ci_high"] and rule.weights["same_gender"] > 15

    rule = fit_choice_rule(*tables(grown(np.random.default_rng(0), rule="highest-degree")))
    assert rule.tidy()["estimate"][0] is None
    copy = grown(np.random.default_rng(1), rule="logit", weights=rule.weights).decisions
    best = [
        sorted(degrees[offered.index(node)] for node in chosen) == sorted(degrees)[-3:]
        for offered, degrees, chosen in copy["offered", "degrees", "chosen"].rows()
    ]
    assert np.mean(best) > 0.98


def test_a_repeated_term_gets_a_note():
    rule = fit_choice_rule(*planted(0, nodes=60), ["gender=Female", "gender=Male", "no_ties"]).tidy()
    assert rule["estimate"].is_null().to_list() == [False, True, True]
    assert fit_choice_rule(*planted(0, nodes=60), ["no_ties"]).weights == {}


def test_a_fitted_folder_stands_in_for_its_chooser(tmp_path):
    weights = {"degree": 0.8, "no_ties": -0.5, "same_party": 2.0, "gap_age": -0.03, "position": -0.5}
    generate(tmp_path / "first", rule="logit", weights=weights, runs=20)
    fitted = (
        generate(tmp_path / "second", rule="logit", weights=tmp_path / "first", runs=20).choice_rule().tidy()
    )
    for term, estimate, error in fitted["term", "estimate", "std_error"].rows():
        assert abs(estimate - weights.get(term, 0)) < 4.5 * error


def test_logs_that_do_not_fit_together_are_refused():
    decisions, people = planted(0, nodes=20)
    with pytest.raises(InputError, match="exactly one row"):
        fit_choice_rule(decisions, people[1:])
    with pytest.raises(InputError, match="not among those offered"):
        fit_choice_rule(decisions.with_columns(chosen=pl.concat_list("chooser")), people)


def test_a_number_that_some_lack_is_not_left_out_in_silence():
    decisions, people = planted(0, nodes=40)
    rule = fit_choice_rule(decisions, people.with_columns(age=pl.when(pl.col("agent") > 0).then("agent")))
    assert "some personas have no value" in rule.tidy().filter(term="gap_age")["note"].item()
    assert "gap_age" not in rule.weights
