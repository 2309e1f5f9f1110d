"""What a simulated forum is made of."""

from dataclasses import dataclass

from chirplab.core.errors import InputError, check_count
from chirplab.core.limits import MAX_WEEKS
from chirplab.simulation.options import check_ranges

MAX_POSTS = 50_000_000

_RANGES = {
    "agents": (2, MAX_POSTS),
    "weeks": (1, MAX_WEEKS),
    "thread_size": (2, MAX_POSTS),
    "accommodation": (-0.9, 0.9),
    "reply_choice": (-5, 5),
    "subject_sd": (0, 50),
    "sorting": (0, 0.99),
    "branch_drift": (0, 50),
    "branch_persistence": (0, 1),
    "mood_sd": (0, 50),
    "post_sd": (0.01, 50),
    "recency": (0, 10),
    "to_opening": (0, 1),
    "answering_back": (0, 1),
    "opening_offset": (-50, 50),
    "between_sd": (0, 50),
    "activity_spread": (0, 3),
    "popularity_spread": (0, 3),
    "noise": (0, 50),
}


@dataclass(frozen=True, kw_only=True)
class ThreadOptions:
    """The options that only a forum has.

    Parameters
    ----------
    threads
        Number of threads.
    thread_size
        Mean number of posts in a thread.
    accommodation
        Points that a reply gains for each point of its parent's true score.
    reply_choice
        Log rate ratio of answering a post for each standard deviation between its true score and the
        replier's usual one. Negative values plant a preference for like posts.
    subject_sd
        Standard deviation, in points, of what a thread's subject adds to all its posts.
    sorting
        Correlation between a thread's subject and its authors' usual scores.
    branch_drift
        Standard deviation, in points, of the subject's step from a post to its reply.
    branch_persistence
        Share of a branch's drift that a reply takes over.
    mood_sd
        Standard deviation, in points, of an author's departure from its usual score throughout one thread.
    post_sd
        Standard deviation of a post's own shock, in points.
    recency
        A post that is k posts back is answered at a rate of k to the power of minus this.
    to_opening
        Share of replies that go to the thread's first post whatever it is like.
    answering_back
        Share of replies in which the author who was last answered answers back.
    opening_offset
        Points by which first posts score above replies.
    """

    threads: int = 1500
    thread_size: float = 8.0
    accommodation: float = 0.0
    reply_choice: float = 0.0
    subject_sd: float = 6.0
    sorting: float = 0.4
    branch_drift: float = 0.0
    branch_persistence: float = 1.0
    mood_sd: float = 0.0
    post_sd: float = 10.0
    recency: float = 0.0
    to_opening: float = 0.0
    answering_back: float = 0.0
    opening_offset: float = 0.0


@dataclass(frozen=True, kw_only=True)
class ForumOptions(ThreadOptions):
    """The size of a simulated forum and the effects planted in it.

    Parameters
    ----------
    agents
        Number of agents.
    weeks
        Number of weeks over which the threads begin.
    between_sd
        Standard deviation of agents' usual scores, in points.
    activity_spread
        Standard deviation of agents' log rate of posting.
    popularity_spread
        Standard deviation of posts' log rate of being answered.
    noise
        Standard deviation of the scorer's error, in points.
    text
        Also write each post, in a style that follows its recorded score.
    seed
        The same seed and options give the same forum.
    """

    agents: int = 1000
    weeks: int = 16
    between_sd: float = 10.0
    activity_spread: float = 0.8
    popularity_spread: float = 1.0
    noise: float = 0.0
    text: bool = False
    seed: int = 0

    def __post_init__(self) -> None:
        for name in ("threads", "agents", "weeks"):
            check_count(name, getattr(self, name), 1)
        check_count("seed", self.seed)
        check_ranges(self, _RANGES)
        if self.threads * self.thread_size > MAX_POSTS:
            raise InputError(f"threads × thread_size can be at most {MAX_POSTS:,}. Ask for fewer.")
