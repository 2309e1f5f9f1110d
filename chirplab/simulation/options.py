"""What a simulated platform is made of."""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real

from chirplab.core.errors import InputError, check_count
from chirplab.core.limits import MAX_PANEL_CELLS, MAX_WEEKS

TIES_PER_AGENT = 20
MAX_TIES = 100_000_000

_RANGES = {
    "selection": (-5, 1),
    "influence": (-1, 1),
    "persistence": (0, 1),
    "reciprocity": (0, 1),
    "closure": (0, 0.95),
    "unfollow": (0, 1),
    "initial_ties": (0, 1),
    "late_joiners": (0, 0.95),
    "activity_spread": (0, 3),
    "popularity_spread": (0, 3),
    "activity_by_score": (-3, 3),
    "popularity_by_score": (-3, 3),
    "activity_by_extremity": (-3, 3),
    "popularity_by_extremity": (-3, 3),
    "within_community": (0, 1),
    "community_shock": (0, 50),
    "shock_persistence": (0, 1),
    "neighbours": (0, 1),
    "neighbourhood": (0.001, 1),
    "place_level": (0, 50),
    "place_shock": (0, 50),
    "place_drift": (0, 10),
    "cohort": (0, 1),
    "newcomer_offset": (-50, 50),
    "slow_sd": (0, 50),
    "slow_persistence": (0, 1),
    "posts": (1, 1000),
    "between_sd": (0, 50),
    "weekly_sd": (0.01, 50),
    "posting": (0, 1),
    "noise": (0, 50),
}


@dataclass(frozen=True, kw_only=True)
class SimulationOptions:
    """The size of a simulated platform and the effects planted in it.

    Parameters
    ----------
    agents
        Number of agents.
    weeks
        Number of weeks.
    ties
        Exact number of ties ever made. By default 20 for each agent, or a tenth of all pairs if fewer.
    selection
        Log rate ratio of a new tie (not a follow-back) for each standard deviation of the pair's gap in
        last week's true scores. Negative values plant homophily.
    influence
        The peer effect: points gained for each point of the followees' mean true score last week.
    persistence
        Share of last week's departure from an agent's usual score that remains. The self effect is this
        minus 1.
    reciprocity
        Chance that a tie is returned: half in the same week, half of the rest in the next, and so on.
    closure
        Share of the accounts offered to an agent that are followees of its followees.
    unfollow
        Weekly chance that a tie ends.
    initial_ties
        Share of all ties that is made by the end of week 1.
    late_joiners
        Share of agents who join after week 1.
    activity_spread
        Standard deviation of agents' log rate of following, and of their log odds of posting.
    popularity_spread
        Standard deviation of agents' log rate of being followed.
    activity_by_score
        Change in the log rate of following for each standard deviation of last week's score.
    popularity_by_score
        The same for being followed.
    activity_by_extremity
        Change in the log rate of following for each standard deviation away from the mean score.
    popularity_by_extremity
        The same for being followed.
    communities
        Number of communities.
    within_community
        Share of the strangers offered to an agent that are drawn from its own community.
    community_shock
        Standard deviation, in points, of the weekly shock that all members of a community share.
    shock_persistence
        Share of a community's or a place's shock that remains a week later.
    neighbours
        Agents sit on a ring. This share of the strangers offered to an agent are its neighbours there.
    neighbourhood
        Share of the ring that counts as an agent's neighbours.
    place_level
        Standard deviation, in points, of the part of the usual score that depends on the place on the ring.
    place_shock
        Standard deviation, in points, of weekly shocks that vary smoothly round the ring.
    place_drift
        Standard deviation, in points a week, of a steady drift that depends on the place on the ring.
    cohort
        Share of the strangers offered to an agent that joined in the same week.
    newcomer_offset
        Points by which a late joiner starts above its usual score. A fifth of that fades each week.
    slow_sd
        Standard deviation, in points, of the slow wandering of each agent's usual score.
    slow_persistence
        Share of that wandering which remains a week later.
    between_sd
        Standard deviation of agents' usual scores, in points.
    weekly_sd
        Standard deviation of an agent's own weekly shock, in points.
    posting
        Share of the weeks since joining in which agents post. Every agent posts at least once.
    scored_weeks
        Exact number of agent-weeks with a score, in place of posting.
    noise
        Standard deviation of the scorer's error for one post, in points.
    posts
        Mean number of posts behind a score, more for active agents. The error's variance falls with their
        number, and above 1 the scores come with `n_posts` and `std_error`.
    whole_scores
        Record scores as whole numbers from 0 to 100, as scorers do. True scores are never rounded.
    text
        Also write posts whose style follows the recorded score.
    seed
        The same seed and options give the same platform.
    """

    agents: int = 1000
    weeks: int = 16
    ties: int | None = None
    selection: float = 0.0
    influence: float = 0.0
    persistence: float = 0.3
    reciprocity: float = 0.2
    closure: float = 0.0
    unfollow: float = 0.0
    initial_ties: float = 0.25
    late_joiners: float = 0.0
    activity_spread: float = 0.8
    popularity_spread: float = 1.0
    activity_by_score: float = 0.0
    popularity_by_score: float = 0.0
    activity_by_extremity: float = 0.0
    popularity_by_extremity: float = 0.0
    communities: int = 1
    within_community: float = 0.8
    community_shock: float = 0.0
    shock_persistence: float = 0.8
    neighbours: float = 0.0
    neighbourhood: float = 0.1
    place_level: float = 0.0
    place_shock: float = 0.0
    place_drift: float = 0.0
    cohort: float = 0.0
    newcomer_offset: float = 0.0
    slow_sd: float = 0.0
    slow_persistence: float = 0.95
    between_sd: float = 10.0
    weekly_sd: float = 7.0
    posting: float = 1.0
    scored_weeks: int | None = None
    noise: float = 0.0
    posts: float = 1.0
    whole_scores: bool = True
    text: bool = False
    seed: int = 0

    def __post_init__(self) -> None:
        for name, minimum in {"agents": 2, "weeks": 1, "communities": 1, "seed": 0}.items():
            check_count(name, getattr(self, name), minimum)
        for name in ("ties", "scored_weeks"):
            if getattr(self, name) is not None:
                check_count(name, getattr(self, name))
        check_ranges(self, _RANGES)
        if self.persistence + abs(self.influence) > 1:
            raise InputError("Scores would grow without end. Keep persistence + |influence| at or below 1.")
        limits = {
            "weeks": (self.weeks, MAX_WEEKS),
            "agents × weeks": (self.agents * self.weeks, MAX_PANEL_CELLS),
            "ties": (self.n_ties, min(MAX_TIES, self.agents * (self.agents - 1))),
            "communities": (self.communities, self.agents),
        }
        for name, (size, limit) in limits.items():
            if size > limit:
                raise InputError(f"{name} can be at most {limit:,} here, not {size:,}. Ask for fewer.")

    @property
    def n_ties(self) -> int:
        if self.ties is None:
            return min(TIES_PER_AGENT * self.agents, self.agents * (self.agents - 1) // 10)
        return self.ties


def check_ranges(options: object, ranges: Mapping[str, tuple[float, float]]) -> None:
    for name, (low, high) in ranges.items():
        value = getattr(options, name)
        if not isinstance(value, Real) or not low <= float(value) <= high:
            raise InputError(f"{name} must be a number from {low} to {high}, not {value!r}.")
