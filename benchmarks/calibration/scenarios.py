"""The platforms on which the estimators are calibrated."""

from typing import Any

import polars as pl

import chirplab
from benchmarks.calibration.real import real_platform

SIZE = {"agents": 1500, "weeks": 24, "late_joiners": 0.2}

SELECTION, INFLUENCE = {"selection": -0.3}, {"influence": 0.2}
BOTH = SELECTION | INFLUENCE
SHOCKS = {"communities": 20, "community_shock": 3.0}
NEIGHBOURS = {"neighbours": 0.8}
RING = NEIGHBOURS | {"place_level": 8.0, "between_sd": 6.0}
FAINT = {"communities": 8, "within_community": 0.2, "community_shock": 5.0}
NEWCOMERS = {"late_joiners": 0.6, "cohort": 0.6, "newcomer_offset": 15.0}
SLOW = {"slow_sd": 6.0}
BY_POSTS = BOTH | {"noise": 10.0, "posts": 4.0, "posting": 0.6}

# Options of `chirplab.simulate`. "told" names the columns of noise that the estimators get with the scores.
# "on" names real ties and posting weeks, which take the place of the simulated ones.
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
    "Ring": RING,
    "Ring and both": RING | BOTH,
    "Ring, noisy": RING | {"noise": 5.0},
    "Ring, noisy, and both": RING | BOTH | {"noise": 5.0},
    "Faint communities": FAINT,
    "Smooth shocks": NEIGHBOURS | {"place_shock": 4.0},
    "Smooth shocks and both": NEIGHBOURS | BOTH | {"place_shock": 4.0},
    "Drift by place": NEIGHBOURS | {"place_drift": 0.4},
    "Newcomers": NEWCOMERS,
    "Slow part and strong selection": SLOW | {"selection": -0.8},
    "Slow part and both": SLOW | BOTH,
    "Slow part, noisy, and both": SLOW | BOTH | {"noise": 5.0},
    "Noise by posts, untold": BY_POSTS,
    "Noise by posts, n_posts": BY_POSTS | {"told": ["n_posts"]},
    "Noise by posts, std_error": BY_POSTS | {"told": ["std_error"]},
    "CollegeMsg": {"on": "CollegeMsg"},
    "CollegeMsg and both": BOTH | {"on": "CollegeMsg"},
    "Stack Exchange": {"on": "Stack Exchange"},
    "Stack Exchange and both": BOTH | {"on": "Stack Exchange"},
}


def make_platform(options: dict[str, Any], seed: int) -> tuple[pl.DataFrame, pl.DataFrame, dict[str, float]]:
    """The follows and scores that an estimator sees, and each term's true value."""
    options = dict(options)
    told = options.pop("told", [])
    if real := options.pop("on", None):
        planted_options = {name: value for name, value in options.items() if name not in SIZE}
        simulation = chirplab.simulate_on(*real_platform(real), **planted_options, seed=seed)
    else:
        simulation = chirplab.simulate(**options, seed=seed)
    planted = simulation.truth
    truth = {"absdiff": planted.selection, "peer": planted.peer, "self": planted.self}
    return simulation.follows, simulation.scores.select("agent", "week", "score", *told), truth
