"""The options of a load, for both the command line and Python."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from typing import TYPE_CHECKING, Any, Literal

from chirplab.study.settings.unset import Unsetting

if TYPE_CHECKING:  # Python callers have more ways to say each thing than a command line has
    from chirplab.core.files import PathLike as Location

    Logs = Any
    Day = date | str
    Words = Sequence[str]
    Pairs = Mapping[str, str] | Sequence[str]
else:
    Location = Day = str
    Logs = Words = Pairs = list[str]


@dataclass(frozen=True, kw_only=True)
class LoadOptions(Unsetting):
    """What to load, how to read it, and which rows count.

    Parameters
    ----------
    posts
        The post log (agent, time, text): Parquet, CSV or JSON Lines files, folders or patterns.
        In Python, also frames.
    follows
        The follow log (follower, followee, time), in the same forms.
    agents
        A table of agents (agent, then any attributes).
    scores
        Ready-made scores (agent, week, score).
    scores_trait
        What the ready-made scores measure.
    ties
        What the tie table holds: follows, interactions (such as replies), snapshots (the whole network at
        each wave) or spells (ties with an end_time).
    tie_memory
        The weeks for which an interaction makes a tie, or forever. By default, judged from the gaps.
    undirected
        Ties have no direction, as in friendships.
    platform
        The platform that --dump comes from: stackexchange, reddit, mbox, oasis, bluesky or moltbook.
    dump
        A platform's own dump, instead of logs.
    subreddits
        For a Reddit dump: keep only these subreddits.
    start
        The first day of week 1. By default the Monday on or before the first event.
    end
        The last day that counts.
    time_zone
        The zone of the weeks and of times that name none, such as America/Chicago. By default UTC.
    period
        Days in each of the study's weeks. By default 7.
    preset
        The Chirper study's filters, by the name chirper: active English-language agents, original posts.
    kinds
        The kinds of post that count, from original, comment and repost. By default all but reposts.
    languages
        Keep only posts in these languages, such as en.
    agent_languages
        Keep only agents whose language in --agents is one of these.
    genders
        Keep only agents whose gender in --agents is one of these; none stands for a blank.
    min_posts
        Keep only agents with at least this many posts of any kind and date.
    keep
        Keep what is otherwise removed: placeholders (such as [deleted]), markup, retweets or quotes.
    columns
        Your names for the columns, such as agent=user_id or posts.time=created_at. In Python, also a dict.
    time_format
        A strptime pattern for times that are ambiguous, such as '%d/%m/%Y %H:%M'; or unix, for seconds.
    encoding
        The encoding of text files that are not UTF-8, such as cp1252.
    skip_bad_rows
        Leave out rows that cannot be read, count them, and list them in the study's rejects.csv.
    update
        What lost or changed rows of an input mean: replace for a correction, add for a rolling export.
    replace
        Forget the earlier inputs, calendar and filters. Unchanged documents keep their scores.
    """

    posts: Logs | None = None
    follows: Logs | None = None
    agents: Logs | None = None
    scores: Logs | None = None
    scores_trait: str = "score"
    ties: Literal["follows", "interactions", "snapshots", "spells"] | None = None
    tie_memory: int | Literal["forever"] | None = None
    undirected: bool = False
    platform: str | None = None
    dump: Location | None = None
    subreddits: Words | None = None
    start: Day | None = None
    end: Day | None = None
    time_zone: str | None = None
    period: int | None = None
    preset: str | None = None
    kinds: Words | None = None
    languages: Words | None = None
    agent_languages: Words | None = None
    genders: Words | None = None
    min_posts: int | None = None
    keep: Words | None = None
    columns: Pairs | None = None
    time_format: str | None = None
    encoding: str | None = None
    skip_bad_rows: bool = False
    update: Literal["add", "replace"] | None = None
    replace: bool = False
