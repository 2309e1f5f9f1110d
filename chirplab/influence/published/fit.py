"""The published estimators: OLS and 2SLS with agent and week effects, clustered by agent.

    ΔX(i,t) = self·X(i,t−1) + peer·P(i,t−1) + agent effect + week effect + error

Small-sample factors, F statistics and the Wu-Hausman test follow fixest.
"""

from collections.abc import Iterator

import numpy as np

from chirplab.core.errors import NotEstimable
from chirplab.core.kernels import Array, kernel
from chirplab.influence.fixed_effects import AGENTS_AT_ONCE, solve_week_effects
from chirplab.influence.inference import (
    COLLINEAR,
    NO_VARIATION,
    Rows,
    anderson_rubin_set,
    critical_t,
    p_value,
    solve,
)
from chirplab.influence.published.panel import RegressionPanel

CHANGE, SELF, PEER = 0, 1, 2
WEAK_F = 10


def fit_published(
    panel: RegressionPanel, first_week: int, last_week: int, iv: bool, standardize: bool
) -> Rows:
    """Fit the rows whose week lies in the window."""
    labels = ["The change in score", "The agent's own score", "The followees' mean score"]
    labels += [f"The covariate {name!r}" for name in panel.terms[2:]]
    needs = "a followee and the covariates" if len(panel.terms) > 2 else "a followee"
    if iv:
        labels.append("The instrument (the mean score two steps away)")
        needs += " and an instrument (someone two steps away)"
    values = panel.values[: len(labels), :, first_week : last_week + 1]
    complete = np.isfinite(values).all(axis=0)
    agents = np.flatnonzero(complete.sum(axis=1) >= 2)
    if not len(agents):
        raise NotEstimable(f"No agent has two weekly changes with {needs}.")
    present = complete[agents]
    n_obs, n_agents, n_weeks = int(present.sum()), len(present), int(present.any(axis=0).sum())
    n_terms = len(panel.terms)
    residual_freedom = n_obs - n_agents - n_weeks - n_terms + 1
    if n_agents < 3 or residual_freedom < 2:
        raise NotEstimable(f"Too few rows: {n_obs} from {n_agents} agents, for the agent and week effects.")

    products, size, spread = _cross_products(values, agents, present)  # each agent's hold all that follows
    total = products.sum(axis=0)
    regressors = list(range(1, n_terms + 1))
    exogenous = [column for column in regressors if column != PEER]
    instrument = len(labels) - 1
    instruments = [instrument if iv and column == PEER else column for column in regressors]
    _check_variation(total, size, labels, regressors, instruments)

    n_parameters = n_terms + n_weeks
    small_sample = n_agents / (n_agents - 1) * (n_obs - 1) / (n_obs - n_parameters)
    critical = critical_t(n_agents)
    rows: Rows = {}
    coefficients = solve(products[:, instruments][:, :, [CHANGE, *regressors]])
    scales = spread[regressors] / spread[CHANGE] if standardize else np.ones(n_terms)
    for term, coefficient, scale in zip(panel.terms, coefficients, scales, strict=True):
        estimate, error = coefficient.estimate * scale, np.sqrt(coefficient.variance * small_sample) * scale
        if not error > COLLINEAR * abs(estimate):
            raise NotEstimable("The model fits exactly, so there is no error to estimate.")
        rows[term] = {
            "estimate": estimate,
            "std_error": error,
            "ci_low": estimate - critical * error,
            "ci_high": estimate + critical * error,
            "p_value": p_value((estimate / error) ** 2, n_agents - 1),
            "n_obs": n_obs,
            "n_agents": n_agents,
        }
    if not iv:
        return rows

    first_stage = solve(products[:, instruments][:, :, [PEER, *instruments]])[PEER - 1]
    with np.errstate(divide="ignore", invalid="ignore"):
        strength = first_stage.estimate**2 / (first_stage.variance * small_sample)
        iid = _added_f(total, PEER, exogenous, instrument) * (n_obs - n_parameters)
        # Given the regressors, adding the instrument is the same as adding the first stage's residual.
        wu_hausman = _added_f(total, CHANGE, regressors, instrument) * (residual_freedom - 1)
    weak = f"The instrument is weak (F = {strength:.1f}); use the Anderson-Rubin set."
    for row in rows.values():
        row |= {"first_stage_f": strength, "first_stage_f_iid": iid}
        row |= {"wu_hausman_p": p_value(wu_hausman, residual_freedom - 1)}
        row |= {"note": weak if strength < WEAK_F else None}
    low, high, shape = anderson_rubin_set(coefficients[PEER - 1], critical**2)
    rows["peer"] |= {"ar_low": low * scales[PEER - 1], "ar_high": high * scales[PEER - 1], "ar_shape": shape}
    rows["peer"]["conditional_f"] = strength
    return rows


def _cross_products(values: Array, agents: Array, present: Array) -> tuple[Array, Array, Array]:
    """Each agent's products of the variables, less agent and week effects, in the rows that are `present`.

    Also returns each variable's sum of squares about 0, and the root of that about its mean.
    """
    n_variables, counts = len(values), present.sum(axis=1)
    means, products = np.empty((len(agents), n_variables)), np.empty((len(agents), n_variables, n_variables))

    def blocks(week_effects: Array) -> Iterator[tuple[slice, Array]]:
        for first in range(0, len(agents), AGENTS_AT_ONCE):
            part = slice(first, first + AGENTS_AT_ONCE)
            block = np.empty((len(agents[part]), n_variables, present.shape[1]))
            _fill_within(values, agents[part], present[part], week_effects, block, means[part])
            yield part, block

    departures, squares = np.zeros((n_variables, present.shape[1])), np.zeros(n_variables)
    for _, block in blocks(np.zeros_like(departures)):
        departures += block.sum(axis=0)
        squares += np.einsum("avt,avt->v", block, block)
    size = squares + counts @ means**2
    spread = np.sqrt(squares + counts @ (means - counts @ means / counts.sum()) ** 2)
    for part, block in blocks(np.ascontiguousarray(solve_week_effects(present, departures))):
        products[part] = np.einsum("avt,awt->avw", block, block)
    return products, size, spread


@kernel
def _fill_within(
    values: Array, agents: Array, present: Array, week_effects: Array, within: Array, means: Array
) -> None:
    """Take off the week effects, and then each agent's `means`; rows that are not present get 0."""
    for row in range(len(agents)):
        for variable in range(len(values)):
            agent, total, count = np.uint64(agents[row]), 0.0, 0
            for week in range(present.shape[1]):
                value = values[variable, agent, week] - week_effects[variable, week]
                within[row, variable, week] = value = value if present[row, week] else 0.0
                total, count = total + value, count + present[row, week]
            means[row, variable] = mean = total / count
            for week in range(present.shape[1]):
                within[row, variable, week] -= mean if present[row, week] else 0.0


def _check_variation(
    total: Array, size: Array, labels: list[str], regressors: list[int], instruments: list[int]
) -> None:
    if flat := [labels[column] for column in np.flatnonzero(total.diagonal() <= NO_VARIATION * size)]:
        raise NotEstimable(
            " ".join(f"{label} does not vary beyond agent and week effects." for label in flat)
        )
    for columns in (regressors, instruments):
        for place, column in enumerate(columns):
            if _residual_squares(total, column, columns[:place]) <= COLLINEAR * total[column, column]:
                raise NotEstimable(f"{labels[column]} is collinear with the other terms.")
    norms = np.sqrt(total.diagonal())
    if np.linalg.cond((total / np.outer(norms, norms))[np.ix_(instruments, regressors)]) > 1 / COLLINEAR:
        raise NotEstimable("The instrument is unrelated to the followees' mean score.")


def _residual_squares(total: Array, outcome: int, columns: list[int]) -> Array:
    norms = np.sqrt(total.diagonal()[columns])
    cross = total[columns, outcome] / norms
    correlations = total[np.ix_(columns, columns)] / np.outer(norms, norms)
    return total[outcome, outcome] - cross @ np.linalg.lstsq(correlations, cross)[0]


def _added_f(total: Array, outcome: int, columns: list[int], added: int) -> Array:
    """The F statistic for one added column, before multiplying by its degrees of freedom."""
    without, with_added = (_residual_squares(total, outcome, used) for used in (columns, [*columns, added]))
    return (without - with_added) / np.maximum(with_added, 0)
