"""The platforms on which the estimators are calibrated."""

from typing import Any

import polars as pl

import chirplab

SIZE = {"agents": 1500, "weeks": 24, "late_joiners": 0.2}

SELECTION, INFLUENCE = {"selection": -0.3}, {"influence": 0.2}
BOTH = SELECTION | INFLUENCE
SHOCKS = {"communities": 20, "community_shock": 3.0}

# Options of `chirplab.simulate`. "told" names the columns of noise that the estimators get with the scores.
SCENARIOS: dict[str, dict[str, Any]] = {
    "Nothing planted": {},
    "Selection only": SELECTION,
    "Influence only": INFLUENCE,
    "Both": BOTH,
    "Popular extremes": {"popularity_by_extremity": 0.5},
    "35% posting": BOTH | {"posting": 0.35},
    "Noisy scores": BOTH | {"noise": 5.0},
    "Community shocks": SHOCKS,
    "Closure and influence": INFLUENCE | {"closure": 0.5},
    "Community shocks and both": BOTH | SHOCKS,
}


def make_platform(options: dict[str, Any], seed: int) -> tuple[pl.DataFrame, pl.DataFrame, dict[str, float]]:
    """The follows and scores that an estimator sees, and each term's true value."""
    options = dict(options)
    told = options.pop("told", [])
    simulation = chirplab.simulate(**options, seed=seed)
    planted = simulation.truth
    truth = {"absdiff": planted.selection, "peer": planted.peer, "self": planted.self}
    return simulation.follows, simulation.scores.select("agent", "week", "score", *told), truth
