"""A platform on which ties and scores evolve together, with effects of known size."""

import inspect
from typing import Any

import numpy as np
import polars as pl

from chirplab.core.errors import InputError
from chirplab.core.kernels import Array, task_rng
from chirplab.core.progress import track
from chirplab.simulation.options import SimulationOptions
from chirplab.simulation.output import Simulation, Truth
from chirplab.simulation.ties import GrowingNetwork

MIDDLE = 50.0
WEEK_EFFECT_SD = 1.0
BURN_IN_WEEKS = 20
ACTIVITY_POPULARITY_CORRELATION = 0.5
NEWCOMER_ACTIVITY = 4.0  # times the usual, in the week of joining


def simulate(**options: Any) -> Simulation:
    """Simulate a platform, and return its tables and logs with the truth behind them.

    With X the true score, P the mean of X among an agent's followees (50 if there are none) and z the
    score standardised over all agents (ddof=1), week t follows from week t−1:

        X(i,t) − X(i,t−1) = self · (X(i,t−1) − usual score of i) + peer · (P(i,t−1) − 50)
                            + week effect + community shock + own shock
        rate of a new tie i→j ∝ activity(i) · exposure(i,j) · exp(selection · |z(i,t−1) − z(j,t−1)|)

    Here self is `persistence` − 1 and peer is `influence`. Agents react to true scores, whether or not
    anyone posted. Follow-backs, unfollows and silence do not depend on scores.
    """
    settings = SimulationOptions(**options)
    agents = _agents(settings, task_rng(settings.seed, 0))
    present = np.arange(1, settings.weeks + 1)[:, None] >= agents["joined"].to_numpy()
    posted = _posted(settings, agents, present, task_rng(settings.seed, 1))
    scores, spells = _evolve(settings, agents, present)
    return Simulation(
        settings,
        _follows(settings, spells),
        _recorded(settings, scores[1:], posted, task_rng(settings.seed, 4)),
        Truth(
            self=settings.persistence - 1,
            peer=settings.influence,
            selection=settings.selection,
            score_sd=float(scores[:-1].std(axis=1, ddof=1).mean()),
            agents=agents,
            score_matrix=scores[1:],
        ),
    )


simulate.__signature__ = inspect.signature(SimulationOptions).replace(return_annotation=Simulation)  # type: ignore[attr-defined]
simulate.__doc__ = (
    f"{inspect.getdoc(simulate)}\n\n" + str(inspect.getdoc(SimulationOptions)).partition("\n\n")[2]
)


def _agents(options: SimulationOptions, rng: np.random.Generator) -> pl.DataFrame:
    n, shared = options.agents, ACTIVITY_POPULARITY_CORRELATION
    activity, appeal, usual = rng.standard_normal((3, n))
    joined = np.ones(n, np.int32)
    late = rng.permutation(n)[: min(round(options.late_joiners * n), n - 2) if options.weeks > 1 else 0]
    joined[late] = rng.integers(2, options.weeks + 1, len(late)) if len(late) else 1
    return pl.DataFrame(
        {
            "agent": np.arange(n),
            "community": rng.permutation(n) % options.communities,
            "joined": joined,
            "usual_score": MIDDLE + options.between_sd * usual,
            "log_activity": options.activity_spread * activity,
            "log_popularity": options.popularity_spread
            * (shared * activity + np.sqrt(1 - shared**2) * appeal),
        }
    )


def _evolve(options: SimulationOptions, agents: pl.DataFrame, present: Array) -> tuple[Array, Array]:
    """True scores for weeks 0, 1, …, and the spells."""
    _, community, joined, usual, log_activity, log_popularity = (column.to_numpy() for column in agents)
    network = GrowingNetwork(options, community, task_rng(options.seed, 2))
    rng = task_rng(options.seed, 3)
    sizes = _ties_by_week(options, present)
    scores = np.empty((options.weeks + 1, options.agents))
    score, lasting = usual, options.shock_persistence
    shock = rng.normal(0, options.community_shock, options.communities)
    with track("Simulating weeks", options.weeks) as advance:
        for week in range(-BURN_IN_WEEKS, options.weeks + 1):
            peer_effect: Array | float = 0.0
            if week >= 1:
                if options.influence:
                    peer_effect = options.influence * (
                        network.followee_means(week - 1, score, MIDDLE) - MIDDLE
                    )
                z = (score - score.mean()) / score.std(ddof=1)
                activity = (
                    log_activity + options.activity_by_score * z + options.activity_by_extremity * abs(z)
                )
                popularity = (
                    log_popularity
                    + options.popularity_by_score * z
                    + options.popularity_by_extremity * abs(z)
                )
                here = present[week - 1]
                eager = np.where(joined == week, NEWCOMER_ACTIVITY, 1)
                network.grow(
                    week, sizes[week - 1], z, here * eager * np.exp(activity), here * np.exp(popularity)
                )
                advance()
            news = rng.normal(0, options.community_shock, options.communities)
            shock = lasting * shock + np.sqrt(1 - lasting**2) * news
            own_shock = rng.normal(0, options.weekly_sd, options.agents)
            week_effect = rng.normal(0, WEEK_EFFECT_SD)
            score = (
                usual
                + options.persistence * (score - usual)
                + peer_effect
                + week_effect
                + shock[community]
                + own_shock
            )
            scores[max(week, 0)] = score
    return scores, network.spells


def _ties_by_week(options: SimulationOptions, present: Array) -> list[int]:
    """Ties made by the end of each week. After week 1 they come in proportion to the agents present."""
    later = np.append(0, np.cumsum(present[1:].sum(axis=1)))
    share = options.initial_ties + (1 - options.initial_ties) * later / max(later[-1], 1)
    return [*(round(options.n_ties * value) for value in share[:-1].tolist()), int(options.n_ties)]


def _posted(
    options: SimulationOptions, agents: pl.DataFrame, present: Array, rng: np.random.Generator
) -> Array:
    """The agent-weeks with the strongest urge to post, and each agent's own strongest."""
    available, count = int(present.sum()), options.scored_weeks
    if count is None:
        count = max(round(options.posting * available), options.agents)
    if not options.agents <= count <= available:
        raise InputError(
            f"scored_weeks must be from {options.agents:,} to {available:,} here, not {count:,}."
        )
    if count == available:
        return present
    urge = np.where(present, agents["log_activity"].to_numpy() + rng.logistic(size=present.shape), -np.inf)
    urge[urge.argmax(axis=0), np.arange(options.agents)] = np.inf
    return urge >= np.partition(urge, -count, axis=None)[-count]


def _recorded(
    options: SimulationOptions, scores: Array, posted: Array, rng: np.random.Generator
) -> pl.DataFrame:
    agent, row = np.nonzero(posted.T)
    score = scores[row, agent] + rng.normal(0, options.noise, len(agent))
    if options.whole_scores:
        score = score.round().clip(0, 100).astype(np.int32)
    return pl.DataFrame({"agent": agent, "week": (row + 1).astype(np.int32), "score": score})


def _follows(options: SimulationOptions, spells: Array) -> pl.DataFrame:
    return pl.DataFrame(spells, ["follower", "followee", "week", "end_week"], orient="row").with_columns(
        pl.col("follower", "followee").cast(pl.Int64),
        end_week=pl.when(pl.col("end_week") <= options.weeks).then("end_week"),
    )
