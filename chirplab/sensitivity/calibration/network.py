"""Platforms with a real one's ties, posting weeks and noise, and with selection or influence planted."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from chirplab.core.errors import NotEstimable
from chirplab.core.kernels import Array, task_rng
from chirplab.influence.fixed_effects import group_week_effects
from chirplab.network.noise import KnownNoise
from chirplab.network.noise_profile import fit_noise_profile
from chirplab.network.panel import ScoredNetwork
from chirplab.network.score_list import ScoreList
from chirplab.network.score_model import ScoreModel
from chirplab.network.spells import NEVER
from chirplab.network.ties import PAIR
from chirplab.sensitivity.evidence import Evidence
from chirplab.simulation.scores import MIDDLE
from chirplab.simulation.simulate import simulate_on

SIMULATED_SD = 12.0  # the simulator works in points of a 0–100 scale
MOST_PERSISTENCE = 0.9  # leaves room for some influence without scores growing for ever
OFFERS_AGAIN = 60
NO_TIES = "No tie joins two scored agents."


@dataclass(frozen=True, eq=False)
class NetworkPlanter:
    """Agents are numbered as in `agents`. `noise_sd` has a value for each row of `posting`.

    Influence acts along `followed`, which has the weights, and both directions of an undirected tie.
    Selection acts on `offered`, which lists each new tie or contact once.
    """

    evidence: Evidence
    agents: pl.Series
    followed: pl.DataFrame
    offered: pl.DataFrame
    posting: pl.DataFrame
    noise_sd: Array
    model: ScoreModel
    level_variance: float
    mean: float

    @classmethod
    def fit(cls, evidence: Evidence) -> "NetworkPlanter":
        data = ScoredNetwork.from_tables(evidence.ties, evidence.scores, evidence.directed)
        network = data.network
        if not network.n_agents:
            raise NotEstimable(NO_TIES)
        stated = evidence.keywords["influence"]
        scores = ScoreList.of(data.panel)
        known = KnownNoise.of(scores, stated.get("reliability"), stated.get("reliability_error"))
        (week_effects,) = group_week_effects(scores, np.zeros(network.n_agents, int))
        centred = scores.score - week_effects[scores.week]
        model = fit_noise_profile(scores, centred, known).model
        explained = model.fast_variance + model.slow_variance + model.noise_variance

        noise = {"std_error": scores.std_error, "n_posts": scores.n_posts}
        columns = {name: values for name, values in noise.items() if values is not None}
        posting = pl.DataFrame({"agent": scores.agent, "week": scores.week} | columns).fill_nan(None)
        offered = _table(network.contacts or network).filter(
            evidence.directed | (pl.col("follower") < pl.col("followee"))
        )
        if network.contacts:
            memory = evidence.follows.select((pl.col("end_week") - pl.col("week")).first()).item()
            offered = offered.with_columns(end_week=pl.col("week") + pl.lit(memory, pl.Int32))
        return cls(
            evidence,
            network.agents,
            _table(network.weighted or network),
            offered,
            posting,
            np.sqrt(model.noise(known.pattern)),
            model._replace(persistence=float(np.clip(model.persistence, 0, MOST_PERSISTENCE))),
            max(float(centred.var()) - explained, 0),
            float(scores.score.mean()),
        )

    def describe(self) -> dict[str, float]:
        """The scores' parts, in their own units."""
        model = self.model
        return {
            "level_sd": self.level_variance**0.5,
            "slow_sd": model.slow_variance**0.5,
            "fast_sd": model.fast_variance**0.5,
            "persistence": model.persistence,
            "noise_sd": model.noise_variance**0.5,
        }

    def plant(self, analysis: str, effect: float, seed: int) -> Evidence:
        model, rng, selects = self.model, task_rng(seed), analysis == "selection" and effect != 0
        points = SIMULATED_SD / np.sqrt(self.level_variance + model.slow_variance + model.fast_variance)
        simulated = simulate_on(
            self.offered if selects else self.followed,
            self.posting.select("agent", "week"),
            **{analysis: effect},
            persistence=model.persistence,
            between_sd=points * np.sqrt(self.level_variance),
            weekly_sd=max(points * np.sqrt(model.fast_variance * (1 - model.persistence**2)), 0.01),
            slow_sd=points * np.sqrt(model.slow_variance),
            slow_persistence=model.slow_persistence,
            seed=seed,
        )
        true, (agent, week) = simulated.truth.score_matrix, self.posting.select("agent", "week").to_numpy().T
        score = self.mean + (true[week - 1, agent] - MIDDLE) / points + rng.normal(0, self.noise_sd)
        planted = replace(
            self.evidence, scores=self.posting.with_columns(self.agents.gather(agent), score=score)
        )
        if not selects:
            return planted
        ties = self._topped_up(simulated.follows, true / simulated.truth.score_sd, effect, rng)
        return replace(
            planted, follows=ties.with_columns(self.agents.gather(ties[end]).alias(end) for end in PAIR)
        )

    def _topped_up(
        self, taken: pl.DataFrame, z: Array, selection: float, rng: np.random.Generator
    ) -> pl.DataFrame:
        """Offer each refused tie again, to others who were followed that week, on the same terms.

        Thinning alone would leave fewer ties than the real platform has, and so understate its power.
        """
        offered, n_agents = self.offered, len(self.agents)
        lost = offered.join(taken.cast(offered.schema), on=[*PAIR, "week"], how="anti", maintain_order="left")
        weeks, pool = offered["week"].to_numpy(), offered["followee"].to_numpy()
        follower, week = lost["follower"].to_numpy(), lost["week"].to_numpy()
        first, stop = weeks.searchsorted(week), weeks.searchsorted(week, "right")

        def keys(one: Array, other: Array, when: Array) -> Array:
            """A pair may have contact in many weeks, but is tied only once."""
            if not self.evidence.directed:
                one, other = np.minimum(one, other), np.maximum(one, other)
            return (one.astype(np.int64) * n_agents + other) * NEVER + when * self.evidence.contacts

        used = set(keys(*taken.select(*PAIR, "week").to_numpy().T).tolist())
        followee, waiting = np.full(lost.height, -1, np.int32), np.arange(lost.height)
        for _ in range(OFFERS_AGAIN):
            one, other = follower[waiting], pool[rng.integers(first[waiting], stop[waiting])]
            before = (week[waiting] - 2).clip(0)
            chance = np.exp(selection * np.abs(z[before, one] - z[before, other])) * (one != other)
            willing = np.flatnonzero(rng.random(len(waiting)) < chance)
            for place, key in zip(willing, keys(one, other, week[waiting])[willing].tolist(), strict=True):
                if key not in used:
                    used.add(key)
                    followee[waiting[place]] = other[place]
            if not len(waiting := np.flatnonzero(followee < 0)):
                break
        again = lost.with_columns(followee=followee).filter(pl.col("followee") >= 0)
        return pl.concat([taken.cast(offered.schema), again])


def _table(spells: object) -> pl.DataFrame:
    columns = {
        "follower": "follower",
        "followee": "followee",
        "week": "first_week",
        "end_week": "end_week",
        "weight": "weight",
    }
    table = pl.DataFrame(
        {name: getattr(spells, field) for name, field in columns.items() if hasattr(spells, field)}
    )
    return table.with_columns(pl.col("end_week").replace(NEVER, None)).sort("week", maintain_order=True)
