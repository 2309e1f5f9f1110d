"""The published estimators: OLS and 2SLS with agent and week effects, clustered by agent.

    ΔX(i,t) = self·X(i,t−1) + peer·P(i,t−1) + agent effect + week effect + error

Small-sample factors, F statistics and the Wu-Hausman test follow fixest.
"""

import numpy as np

from chirplab.core.errors import NotEstimable
from chirplab.core.kernels import Array
from chirplab.influence.fixed_effects import absorb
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
    """MomentFit the rows whose week lies in the window."""
    labels = ["The change in score", "The agent's own score", "The followees' mean score"]
    labels += [f"The covariate {name!r}" for name in panel.terms[2:]]
    needs = "a followee and the covariates" if len(panel.terms) > 2 else "a followee"
    if iv:
        labels.append("The instrument (the mean score two steps away)")
        needs += " and an instrument (someone two steps away)"
    values, present = _sample(panel.values[: len(labels), :, first_week : last_week + 1], needs)
    n_obs, n_agents, n_weeks = int(present.sum()), len(present), int(present.any(axis=0).sum())
    n_terms = len(panel.terms)
    residual_freedom = n_obs - n_agents - n_weeks - n_terms + 1
    if n_agents < 3 or residual_freedom < 2:
        raise NotEstimable(f"Too few rows: {n_obs} from {n_agents} agents, for the agent and week effects.")

    size = np.einsum("vat,vat->v", values, values)
    np.subtract(values, values.sum(axis=(1, 2), keepdims=True) / n_obs, out=values, where=present)
    spread = np.sqrt(np.einsum("vat,vat->v", values, values))
    absorb(values, present)
    products = np.einsum("vat,wat->avw", values, values)  # each agent's cross-products hold all that follows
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


def _sample(values: Array, needs: str) -> tuple[Array, Array]:
    """The complete rows of agents who have at least two, with zeros elsewhere."""
    complete = np.isfinite(values).all(axis=0)
    agents = complete.sum(axis=1) >= 2
    if not agents.any():
        raise NotEstimable(f"No agent has two weekly changes with {needs}.")
    kept = values.compress(agents, axis=1)
    np.copyto(kept, 0, where=~complete[agents])
    return kept, complete[agents]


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
