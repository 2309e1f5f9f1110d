"""How simulated agents' true scores move from week to week."""

import numpy as np
import polars as pl

from chirplab.core.kernels import Array, task_rng
from chirplab.simulation.options import SimulationOptions

MIDDLE = 50.0
WEEK_EFFECT_SD = 1.0
BURN_IN_WEEKS = 20
RING_WAVES = 3  # shocks round the ring are sums of sines with up to so many peaks
UNSETTLED = 0.8  # the share of a newcomer's offset that remains a week later


class MovingScores:
    """`score` is that of the last week reached, which starts as week 0."""

    def __init__(self, options: SimulationOptions, agents: pl.DataFrame) -> None:
        self.options = options
        # Each source of chance has its own stream, so that switching one on leaves the others as they were.
        self.rng, self.ring_rng, self.slow_rng = (task_rng(options.seed, stream) for stream in (3, 7, 8))
        self.community, self.joined, self.usual, place = (
            agents[name].to_numpy() for name in ("community", "joined", "usual_score", "place")
        )
        angles = 2 * np.pi * np.outer(np.arange(1, RING_WAVES + 1), place)
        self.waves = np.vstack([np.sin(angles), np.cos(angles)]) / np.sqrt(RING_WAVES)
        self.drift = options.place_drift * np.sqrt(2) * np.sin(2 * np.pi * place)
        self.community_shock = self.rng.normal(0, options.community_shock, options.communities)
        self.wave_shock = self.ring_rng.normal(0, options.place_shock, len(self.waves))
        self.slow = self.slow_rng.normal(0, options.slow_sd, options.agents)
        self.departure = np.zeros(options.agents)
        for week in range(-BURN_IN_WEEKS, 1):
            self.advance(week, 0.0)

    def advance(self, week: int, peer_effect: Array | float) -> None:
        options, lasting = self.options, self.options.shock_persistence
        self.community_shock = _step(self.community_shock, lasting, options.community_shock, self.rng)
        self.wave_shock = _step(self.wave_shock, lasting, options.place_shock, self.ring_rng)
        self.slow = _step(self.slow, options.slow_persistence, options.slow_sd, self.slow_rng)
        own_shock = self.rng.normal(0, options.weekly_sd, options.agents)
        week_effect = self.rng.normal(0, WEEK_EFFECT_SD)
        shared_shock = week_effect + self.community_shock[self.community] + self.wave_shock @ self.waves
        self.departure = options.persistence * self.departure + peer_effect + shared_shock + own_shock
        offset = (self.joined > 1) * options.newcomer_offset * UNSETTLED ** (week - self.joined).clip(0)
        self.score = self.usual + self.slow + self.drift * max(week, 0) + offset + self.departure


def _step(value: Array, persistence: float, sd: float, rng: np.random.Generator) -> Array:
    """One step of an AR(1) process whose standard deviation stays `sd`."""
    return persistence * value + np.sqrt(1 - persistence**2) * rng.normal(0, sd, len(value))
