"""The tables and settings from which the headline estimates are made."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import polars as pl

from chirplab.conversation.posts import check_posts
from chirplab.core.errors import InputError, check_choice
from chirplab.core.tables import Table, check_follows, check_noisy_scores, column_names, common_ids
from chirplab.network.weekly import holds_contacts

ANALYSES = ("selection", "influence", "accommodation", "reply-choice")
OF_THREADS = ANALYSES[2:]

# Only whole periods are fitted, by the methods that each check chooses, so these keywords change nothing.
WITHOUT_EFFECT = {"window", "methods", "goodness", "engine", "tergm_method", "seed", "by", "newcomer_posts"}

Keywords = Mapping[str, Mapping[str, Any]]  # for each analysis


@dataclass(frozen=True, eq=False)
class Evidence:
    """`keywords` has an entry for each analysis to be made. `contacts` says that the ties are interactions.

    `week_length` is that of these tables' weeks, in weeks of the main analysis.
    """

    follows: pl.DataFrame
    scores: pl.DataFrame
    posts: pl.DataFrame | None
    contacts: bool
    directed: bool
    keywords: Keywords
    week_length: float = 1

    @classmethod
    def from_tables(
        cls, follows: Table, scores: Table, posts: Table | None, directed: bool, keywords: Keywords | None
    ) -> "Evidence":
        ties, scored, given = check_follows(follows), check_noisy_scores(scores), keywords or {}
        scored = scored.drop_nulls("score")
        if ties.is_empty() or scored.is_empty():
            raise InputError("follows and scores must each have some rows.")
        for analysis in given:
            check_choice("analysis in keywords", analysis, ANALYSES)
        follower, followee, agent = common_ids(ties["follower"], ties["followee"], scored["agent"])
        unused = {
            name: WITHOUT_EFFECT | ({"attributes"} if name in OF_THREADS else set()) for name in ANALYSES
        }
        return cls(
            ties.with_columns(follower, followee),
            scored.with_columns(agent).sort("agent", "week"),
            None if posts is None else check_posts(posts)[0],
            holds_contacts(ties, column_names(follows, "follows")),
            bool(directed),
            {
                name: {key: value for key, value in given.get(name, {}).items() if key not in unused[name]}
                for name in ANALYSES
                if posts is not None or name not in OF_THREADS
            },
        )

    @property
    def ties(self) -> pl.DataFrame:
        """`follows` for an estimator, which would take weighted ties with a blank `end_week` for contacts."""
        return (
            self.follows
            if self.contacts or self.follows["end_week"].count()
            else self.follows.drop("end_week")
        )

    def is_standardized(self, analysis: str) -> bool:
        return bool(self.keywords[analysis].get("standardize", True))

    def describe(self) -> dict[str, Any]:
        """The settings that a result needs to name its units."""
        standardize = {name: self.is_standardized(name) for name in self.keywords if name not in OF_THREADS}
        return {
            "directed": self.directed,
            "score_units": [name for name, yes in standardize.items() if not yes],
        }
