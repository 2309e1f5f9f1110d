"""Which accounts are offered to which simulated agents."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from chirplab.core.kernels import Array
from chirplab.simulation.options import SimulationOptions

NEWCOMER_ACTIVITY = 4.0  # times the usual, in the week of joining


@dataclass(frozen=True, eq=False)
class Circles:
    """Agent i's circle is `members[first[i]:stop[i]]`."""

    members: Array
    first: Array
    stop: Array

    @classmethod
    def of_groups(cls, group: Array) -> "Circles":
        members = np.argsort(group, kind="stable")
        return cls(members, *(group[members].searchsorted(group, side) for side in ("left", "right")))

    @classmethod
    def on_ring(cls, place: Array, width: float) -> "Circles":
        order = np.argsort(place)
        unrolled = np.concatenate([place[order] + turn for turn in (-1, 0, 1)])
        return cls(np.tile(order, 3), *(unrolled.searchsorted(place + end * width / 2) for end in (-1, 1)))

    def draw(self, agent: Array, inside: Array | bool, popularity: Array, rng: np.random.Generator) -> Array:
        """By popularity, someone in each agent's circle or, where not `inside`, anyone."""
        reach = np.concatenate([[0], np.cumsum(popularity[self.members])])
        low = np.where(inside, reach[self.first[agent]], 0)
        high = np.where(inside, reach[self.stop[agent]], reach[-1])
        point = np.minimum(rng.uniform(low, high), np.nextafter(high, 0))
        return self.members[np.searchsorted(reach, point, side="right") - 1]


class Exposure:
    """Followers are drawn by activity, and strangers by popularity, often from a circle of the follower's."""

    def __init__(self, options: SimulationOptions, agents: pl.DataFrame) -> None:
        self.options = options
        community, place, self.joined, self.log_activity, self.log_popularity = (
            agents[name].to_numpy()
            for name in ("community", "place", "joined", "log_activity", "log_popularity")
        )
        self.communities = Circles.of_groups(community)
        self.closer_circles = [
            (options.neighbours, Circles.on_ring(place, options.neighbourhood)),
            (options.cohort, Circles.of_groups(self.joined)),
        ]

    def offers(self, week: int, z: Array, count: int, rng: np.random.Generator) -> tuple[Array, Array]:
        """Followers, and the strangers offered to them; `z` is last week's standardised score."""
        options, here = self.options, self.joined <= week
        activity = here * np.where(self.joined == week, NEWCOMER_ACTIVITY, 1)
        activity = activity * np.exp(
            self.log_activity + options.activity_by_score * z + options.activity_by_extremity * abs(z)
        )
        popularity = here * np.exp(
            self.log_popularity + options.popularity_by_score * z + options.popularity_by_extremity * abs(z)
        )
        follower = rng.choice(len(activity), count, p=activity / activity.sum())
        inside = rng.random(count) < options.within_community
        stranger = self.communities.draw(follower, inside, popularity, rng)
        for share, circles in self.closer_circles:
            if share:
                close = rng.random(count) < share
                stranger[close] = circles.draw(follower[close], True, popularity, rng)
        return follower, stranger
