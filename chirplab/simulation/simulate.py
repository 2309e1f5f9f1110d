"""A platform on which ties and scores evolve together, with effects of known size."""

from typing import Any

import numpy as np
import polars as pl

from chirplab.core.kernels import Array, task_rng
from chirplab.core.options import keywords_of
from chirplab.core.progress import track
from chirplab.core.tables import Table
from chirplab.simulation.given import GivenNetwork, GivenPlatform
from chirplab.simulation.options import SimulationOptions
from chirplab.simulation.output import Simulation, Truth
from chirplab.simulation.recording import draw_posts, record
from chirplab.simulation.scores import MIDDLE, MovingScores
from chirplab.simulation.ties import GrowingNetwork, followee_means

ACTIVITY_POPULARITY_CORRELATION = 0.5


@keywords_of(SimulationOptions)
def simulate(**options: Any) -> Simulation:
    """Simulate a platform, and return its tables and logs with the truth behind them.

    With X the true score, P the mean of X among an agent's followees (50 if there are none) and z the
    score standardised over the agents present (ddof=1), week t follows from week t−1::

        X(i,t) − μ(i,t) = persistence · (X(i,t−1) − μ(i,t−1)) + influence · (P(i,t−1) − 50)
                          + week effect + shared shocks + own shock
        rate of a new tie i→j ∝ activity(i) · exposure(i,j) · exp(selection · |z(i,t−1) − z(j,t−1)|)

    The usual score μ stays put, unless it wanders, drifts or settles. The estimators' `self` is
    `persistence` − 1 and their `peer` is `influence`. Agents react to true scores, whether or not anyone
    posted. Follow-backs, unfollows and silence do not depend on scores.

    Parameters
    ----------
    **options
        The options of `chirplab simulate`, which its --help lists.

    Examples
    --------
    >>> import chirplab
    >>> chirplab.simulate(agents=200, ties=1000, selection=-0.3).follows.height
    1000

    References
    ----------
    The manual's page on the simulator, docs/simulation.md.
    """
    settings = SimulationOptions(**options)
    agents = _agents(settings)
    present = np.arange(1, settings.weeks + 1)[:, None] >= agents["joined"].to_numpy()
    n_posts = draw_posts(settings, agents, present)
    return _evolve(settings, agents, GrowingNetwork(settings, agents, present), n_posts)


def simulate_on(follows: Table, posting: Table, **options: Any) -> Simulation:
    """Simulate scores on a real platform's ties and posting weeks, with effects of known size.

    Scores move as in `simulate`. Each row of `follows` is an offer, which is taken with a chance
    proportional to exp(selection · |z_i − z_j|). So without selection every tie is kept, and with it the
    ties are thinned but keep their hubs, communities and timing. A follow-back stays or goes with its pair's
    first tie, except among interactions. Self-ties are left out, and agents are numbered from 0 in id order.

    Parameters
    ----------
    follows
        `follower`, `followee`, `week`, and optionally `end_week` and `weight`.
    posting
        `agent`, `week` and optionally `n_posts`, for each agent-week that is to have a score.
    **options
        Those of `simulate` that concern scores, and `selection` and `seed`.

    Examples
    --------
    >>> import chirplab
    >>> real = chirplab.simulate(agents=200, ties=1000, posting=0.5)
    >>> chirplab.simulate_on(real.follows, real.scores, influence=0.2).follows.height
    1000

    References
    ----------
    The manual's page on the simulator, docs/simulation.md.
    """
    given = GivenPlatform.from_tables(follows, posting)
    settings = given.options(options)
    agents = _agents(settings).with_columns(joined=given.joined)
    return _evolve(settings, agents, GivenNetwork(settings, given.follows), given.n_posts)


def _agents(options: SimulationOptions) -> pl.DataFrame:
    n, shared, rng = options.agents, ACTIVITY_POPULARITY_CORRELATION, task_rng(options.seed, 0)
    activity, appeal, usual = rng.standard_normal((3, n))
    joined = np.ones(n, np.int32)
    late = rng.permutation(n)[: min(round(options.late_joiners * n), n - 2) if options.weeks > 1 else 0]
    joined[late] = rng.integers(2, options.weeks + 1, len(late)) if len(late) else 1
    community, place = rng.permutation(n) % options.communities, rng.permutation(n) / n
    by_place = options.place_level * np.sqrt(2) * np.cos(2 * np.pi * place)
    return pl.DataFrame(
        {
            "agent": np.arange(n),
            "community": community,
            "place": place,
            "joined": joined,
            "usual_score": MIDDLE + options.between_sd * usual + by_place,
            "log_activity": options.activity_spread * activity,
            "log_popularity": options.popularity_spread
            * (shared * activity + np.sqrt(1 - shared**2) * appeal),
        }
    )


def _evolve(
    options: SimulationOptions, agents: pl.DataFrame, network: GrowingNetwork | GivenNetwork, n_posts: Array
) -> Simulation:
    moving = MovingScores(options, agents)
    scores = np.empty((options.weeks + 1, options.agents))
    scores[0], spread, joined = moving.score, np.empty(options.weeks), agents["joined"].to_numpy()
    with track("Simulating weeks", options.weeks) as advance:
        for week in range(1, options.weeks + 1):
            last = scores[week - 1]
            peers = followee_means(*network.so_far(), week - 1, last, MIDDLE) if options.influence else MIDDLE
            present = last[joined <= max(week, np.partition(joined, 1)[1])]  # at least two
            spread[week - 1] = present.std(ddof=1)
            network.grow(week, (last - present.mean()) / spread[week - 1])
            moving.advance(week, options.influence * (peers - MIDDLE))
            scores[week] = moving.score
            advance()
    truth = Truth(
        self=options.persistence - 1,
        peer=options.influence,
        selection=options.selection,
        score_sd=float(spread.mean()),
        agents=agents,
        score_matrix=scores[1:],
    )
    return Simulation(options, network.follows(), record(options, scores[1:], n_posts), truth)
