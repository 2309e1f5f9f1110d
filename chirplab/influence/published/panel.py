"""The rows of the published regression."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from chirplab.core.executor import Executor
from chirplab.core.kernels import Array
from chirplab.core.tables import Table
from chirplab.core.workers import as_executor
from chirplab.influence.published.distance_two import fill_distance_two_means
from chirplab.influence.ties import Ties
from chirplab.network.covariates import covariate_arrays
from chirplab.network.panel import ScoredNetwork, ScorePanel


@dataclass(frozen=True, eq=False)
class RegressionPanel:
    """`values[v, i, t]` is variable v in agent i's row for week t, or NaN.

    The variables are the change, then each of `terms`, then the instrument if it was asked for.
    """

    terms: list[str]
    values: Array

    @classmethod
    def build(
        cls, data: ScoredNetwork, covariates: dict[str, Array], fill: bool, iv: bool, executor: Executor
    ) -> "RegressionPanel":
        # A panel of its own, so that the filled weeks are not kept for longer than they are needed.
        scores = np.ascontiguousarray(
            (ScorePanel(data.panel.observed).filled if fill else data.panel.observed).T
        )
        values = np.empty((3 + len(covariates) + iv, *scores.shape))
        values[:, :, 0] = np.nan
        values[2, :, 1:] = Ties.in_weeks(data.network, np.arange(scores.shape[1] - 1)).followee_mean(
            scores[:, :-1]
        )
        if iv:
            fill_distance_two_means(values[-1, :, 1:], data.network, scores[:, :-1], executor)
        np.subtract(scores[:, 1:], scores[:, :-1], out=values[0, :, 1:])
        values[1, :, 1:] = scores[:, :-1]
        for place, covariate in enumerate(covariates.values(), start=3):
            values[place] = covariate
        return cls(["self", "peer", *covariates], values)

    def left_out(self) -> dict[str, int]:
        """The whole period's weekly changes that the published estimators cannot use, by reason."""
        known, n_terms = np.isfinite(self.values), len(self.terms)
        usable = known[: 1 + n_terms].all(axis=0)
        reasons = {
            "changes without a scored followee (ols, iv)": known[0] & ~known[2],
            "changes without a covariate (ols, iv)": known[0] & known[2] & ~usable,
            "an agent's only change (ols, iv)": usable.sum(axis=1) == 1,
        }
        if len(known) > 1 + n_terms:
            fitted = usable.sum(axis=1) >= 2
            with_instrument = (usable & known[-1]).sum(axis=1)
            lost = usable.sum(axis=1) - np.where(with_instrument >= 2, with_instrument, 0)
            reasons["further changes for want of an instrument (iv)"] = lost[fitted]
        return {reason: int(rows.sum()) for reason, rows in reasons.items()}


def influence_panel(
    follows: Table,
    scores: Table,
    *,
    directed: bool = True,
    covariates: Table | None = None,
    fill: bool = True,
    executor: Executor | None = None,
) -> pl.DataFrame:
    """Return the rows that the `ols` and `iv` estimators fit, for use in other software.

    Parameters
    ----------
    follows, scores, directed, covariates, fill, executor
        As in `estimate_influence`.

    Returns
    -------
    polars.DataFrame
        One row, in score units, for each `agent` and `week` t in which the agent had a scored followee in
        week t−1: `change` X(t) − X(t−1), `self` X(t−1), `peer` (the followees' mean in t−1), the covariates
        and `instrument` (the mean in t−1 of those two steps away). The last two are null where missing.
        Agents with a single row are still in it.

    Examples
    --------
    >>> import chirplab
    >>> follows = {"follower": ["a", "a"], "followee": ["b", "c"], "week": [1, 1], "weight": [3, 1]}
    >>> scores = {"agent": ["a", "a", "b", "c"], "week": [1, 2, 1, 1], "score": [50, 55, 60, 80]}
    >>> chirplab.influence_panel(follows, scores).rows()
    [('a', 2, 5.0, 50.0, 65.0, None)]

    References
    ----------
    "Gender Dynamics and Homophily in a Social Network of LLM Agents".
    """
    data = ScoredNetwork.from_tables(follows, scores, directed)
    extra = covariate_arrays(covariates, data.network)
    panel = RegressionPanel.build(data, extra, fill, True, as_executor(executor))
    agent, week = np.nonzero(np.isfinite(panel.values[:3]).all(axis=0))
    names = ["change", *panel.terms, "instrument"]
    return pl.DataFrame(
        {"agent": data.network.agents.gather(agent), "week": week}
        | dict(zip(names, panel.values[:, agent, week], strict=True)),
        nan_to_null=True,
    ).sort("agent", "week")
