"""Which estimator each analysis calls, on what, and with which settings."""

import hashlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import polars as pl

from chirplab.conversation.accommodation.estimate import estimate_accommodation
from chirplab.conversation.reply_choice.estimate import estimate_reply_choice
from chirplab.core.errors import InputError, check_choice
from chirplab.core.executor import Executor
from chirplab.core.files import file_stems
from chirplab.core.results import Result
from chirplab.homophily.dynamics import measure_dynamics
from chirplab.homophily.mixing.measure import measure_weekly_mixing
from chirplab.homophily.weekly import Assortativity, measure_homophily
from chirplab.influence.estimate import estimate_influence
from chirplab.network.nulls.models import NULL_MODELS
from chirplab.network.nulls.weekly import NullStatistic
from chirplab.selection.estimate import estimate_selection
from chirplab.store import tables
from chirplab.store.folder import StudyFolder
from chirplab.store.manifest import Analysis, Manifest, ScoreSet, StoredResult
from chirplab.store.parquet import read_frame
from chirplab.store.posts import read_posts
from chirplab.store.results import open_result
from chirplab.structure.drawing.draw import draw_network
from chirplab.structure.weekly import Structure, measure_structure
from chirplab.study.analyze.controls import control_sets, control_table
from chirplab.study.analyze.noise import measured_reliability, weekly_scores
from chirplab.study.analyze.words import stored_words
from chirplab.study.checks import obstacle_to, stored_reliability, stored_topics
from chirplab.study.settings.analyze import ANALYSES, AnalyzeOptions
from chirplab.study.settings.validate import DEFAULT_SAMPLE

# The early drawing is of the first week that has this share of all ties.
EARLY_SHARE = 0.1
CONTROL_KEYWORDS = {"selection": "covariates", "influence": "controls"}
CONVERSATION = ("accommodation", "reply-choice")


@dataclass(frozen=True)
class Step:
    """One stored result. It is made again when its `inputs` or its `request` change."""

    name: str
    inputs: dict[str, str]
    request: dict[str, Any]
    scores: ScoreSet | None
    run: Callable[[Executor], Result]
    arguments: Callable[[], dict[str, Any]] = dict  # the estimator's tables and settings, by keyword
    null_statistic: Callable[[], NullStatistic] | None = None  # what it measures in null networks


@dataclass(frozen=True)
class Plan:
    """Each analysis is the method of its name."""

    folder: StudyFolder
    manifest: Manifest
    score_set: ScoreSet | None
    options: AnalyzeOptions

    def steps(self) -> list[Step]:
        """Everything that the data and settings allow. What `only` names must be among it."""
        steps: list[Step] = []
        for analysis in ANALYSES:
            found = list(getattr(self, analysis.replace("-", "_"))()) if self._lacks(analysis) is None else []
            if analysis in self.options.only and not found:
                raise InputError(f"Cannot run {analysis}: {self._lacks(analysis) or 'add --mixing COLUMN'}.")
            steps += found
        if not steps:
            raise InputError("The study has neither ties nor scores. Load follows with `chirplab load`.")
        return steps

    def _lacks(self, analysis: str) -> str | None:
        if (
            analysis not in ("dynamics", "words", "reliability", *CONVERSATION)
            and "follows" not in self.manifest.tables
        ):
            return "the study has no ties; load some with --follows"
        if self.score_set is None and analysis not in ("structure", "mixing", "drawings"):
            return "the study has no scores; load posts and run `chirplab score`, or load --scores"
        if analysis == "words" and "documents" not in self.manifest.tables:
            return "the study has no texts; load some with --posts"
        if analysis in CONVERSATION:
            if not self._has_replies:
                return "no post has a parent_id; load posts with that column"
            if not (self.score_set and "posts" in self.score_set.further_files):
                return "it needs a score for each post; score with --each-post, or load --scores by post_id"
        if analysis in ("topics", "reliability"):
            return obstacle_to(analysis, self.score_set)
        return None

    def homophily(self) -> Iterator[Step]:
        ties = self.manifest.ties
        # Replies and named friends are often returned, which only the permutation null allows for.
        often_returned = ties.directed and ties.kind in ("interactions", "snapshots")
        default = [*NULL_MODELS, "permutation"] if often_returned else list(NULL_MODELS)
        settings = self._weekly_settings("nulls") | {"null_models": self.options.null_models or default}
        step = self._step("homophily", measure_homophily, ("follows", "scores"), settings)
        yield replace(step, null_statistic=lambda: Assortativity.from_tables(**step.arguments()))

    def selection(self) -> Iterator[Step]:
        settings = self._estimator_settings("seed", "terms", "engine", "tergm_method", "goodness")
        if self._follows["end_week"].is_not_null().any():
            settings["methods"] = ["adjusted", "association", "stergm", "persistence"]
        used = ("follows", "scores", "attributes") if self.options.terms else ("follows", "scores")
        yield self._step("selection", estimate_selection, used, settings)

    def influence(self) -> Iterator[Step]:
        settings = self._estimator_settings() | {"fill": not self.options.unfilled}
        used = (
            ("follows", "scores") if self.options.covariates is None else ("follows", "scores", "covariates")
        )
        yield self._step("influence", estimate_influence, used, settings)

    def accommodation(self) -> Iterator[Step]:
        if by := self.options.reply_groups:
            check_choice("column of the agents table", by, self._attributes.drop("agent").columns)
        used = ("posts", "attributes") if by else ("posts",)
        yield self._step("accommodation", estimate_accommodation, used, {"by": by})

    def reply_choice(self) -> Iterator[Step]:
        yield self._step("reply-choice", estimate_reply_choice, ("posts",), {})

    def structure(self) -> Iterator[Step]:
        models = [model for model in self.options.null_models if model in NULL_MODELS] or list(NULL_MODELS)
        settings = self._weekly_settings("nulls") | {
            "null_models": models,
            "measures": self.options.measures or None,
        }
        step = self._step("structure", measure_structure, ("follows",), settings)
        yield replace(step, null_statistic=lambda: Structure.from_tables(**step.arguments()))

    def dynamics(self) -> Iterator[Step]:
        used = ("scores", "activity") if "documents" in self.manifest.tables else ("scores",)
        yield self._step("dynamics", measure_dynamics, used, {})

    def mixing(self) -> Iterator[Step]:
        for named in self.options.mixing:
            column, _, kind = named.rpartition(":")
            if named in self._attributes.columns or kind not in ("groups", "number"):
                column, kind = named, ""
            check_choice("column of the agents table", column, self._attributes.drop("agent").columns)
            settings = self._weekly_settings() | {
                "by": column,
                "directed": self.manifest.ties.directed,
                "permutations": self.options.nulls,
            }
            if kind:
                settings["numeric"] = kind == "number"
            name = f"mixing-{file_stems(self._attributes.columns)[column]}"
            yield self._step("mixing", measure_weekly_mixing, ("follows", "attributes"), settings, name)

    def drawings(self) -> Iterator[Step]:
        weeks = self._follows["week"].sort()
        used = ("follows", "scores") if self.score_set else ("follows",)
        for name, share in (("early", EARLY_SHARE), ("late", 1)) if len(weeks) else ():
            settings = self._settings("seed", "layout") | {"week": weeks[int(share * (len(weeks) - 1))]}
            yield self._step("drawings", draw_network, used, settings, f"network-{name}")

    def words(self) -> Iterator[Step]:
        assert self.score_set
        inputs = self.manifest.inputs("documents", "agents", self.score_set)

        def run(_: Executor) -> Result:
            return stored_words(self.folder, self._scores, self._attributes)

        yield Step("words", inputs, {"analysis": "words"}, self.score_set, run)

    def topics(self) -> Iterator[Step]:
        scores = self.score_set
        assert scores
        run = partial(stored_topics, self.folder, scores)
        yield Step("topics", self.manifest.inputs("follows", scores), {"analysis": "topics"}, scores, run)

    def reliability(self) -> Iterator[Step]:
        scores, seed = self.score_set, self.options.seed
        assert scores
        inputs = self.manifest.inputs("documents", scores)
        # What `chirplab validate` measured on these scores, perhaps on a larger sample, stays.
        if "reliability" in self.options.only or not (self._validated and self._validated.inputs == inputs):
            run = partial(stored_reliability, self.folder, scores, seed, DEFAULT_SAMPLE)
            yield Step("reliability", inputs, {"analysis": "reliability", "seed": seed}, scores, run)

    @cached_property
    def controls(self) -> list[ScoreSet]:
        """The other traits that selection and influence hold fixed."""
        return control_sets(self.manifest, self.score_set, self.options.control) if self.score_set else []

    @property
    def _direction(self) -> dict[str, Any]:
        return {} if self.manifest.ties.directed else {"directed": False}

    def _settings(self, *names: str) -> dict[str, Any]:
        return {name: getattr(self.options, name) for name in names}

    def _weekly_settings(self, *names: str) -> dict[str, Any]:
        return self._settings("seed", *names) | {"weeks": self.options.measure_weeks} | self._direction

    def _estimator_settings(self, *names: str) -> dict[str, Any]:
        window = {} if self.options.window == "auto" else self._settings("window")
        return (
            window
            | self._direction
            | self._settings(*names)
            | self._reliability
            | {"standardize": not self.options.score_units}
        )

    def _step(
        self,
        analysis: str,
        function: Callable[..., Result],
        used: tuple[str, ...],
        settings: dict[str, Any],
        name: str = "",
    ) -> Step:
        """Call `function` with the `used` tables and the `settings` as keywords."""
        controls = self.controls if analysis in CONTROL_KEYWORDS else []

        def arguments() -> dict[str, Any]:
            data = {table: getattr(self, f"_{table}") for table in used}
            if controls:
                data[CONTROL_KEYWORDS[analysis]] = control_table(self.folder, controls)
            return data | settings

        def run(executor: Executor) -> Result:
            parallel = {} if analysis in ("drawings", *CONVERSATION) else {"executor": executor}
            return function(**arguments(), **parallel)

        stored = {
            "follows": "follows",
            "attributes": "agents",
            "activity": "documents",
            "posts": "posts",
        }
        scores = self.score_set if {"scores", "posts"} & set(used) else None
        inputs = self.manifest.inputs(*filter(None, [*map(stored.get, used), scores]), *controls)
        request = {"analysis": analysis} | settings
        if controls:
            request["controls"] = [held.trait for held in controls]
        if "covariates" in used:
            request["covariates"] = hashlib.sha256(self._covariates.write_csv().encode()).hexdigest()
        return Step(name or analysis, inputs, request, scores, run, arguments)

    @cached_property
    def _follows(self) -> pl.DataFrame:
        return tables.follows(self.folder)

    @cached_property
    def _scores(self) -> pl.DataFrame:
        assert self.score_set
        return weekly_scores(self.folder, self.score_set)

    @cached_property
    def _validated(self) -> StoredResult | None:
        """The split-half check that `chirplab validate` made of these scores."""
        assert self.score_set
        stored = self.manifest.analyses.get(self.score_set.name, Analysis()).results.get("reliability")
        return stored if stored and not stored.request else None

    @cached_property
    def _reliability(self) -> dict[str, Any]:
        """The user's, or else a measured one. Standard errors, which cover every score, serve better."""
        given = self._settings("reliability")
        if self.options.reliability or not self._validated or "std_error" in self._scores.columns:
            return given
        return given | measured_reliability(open_result(self.folder, self._validated), self._scores)

    @cached_property
    def _has_replies(self) -> bool:
        posts, is_reply = self.manifest.tables.get("posts"), pl.col("parent_id").is_not_null()
        return bool(posts and read_frame(self.folder, posts.file, ["parent_id"], is_reply).height)

    @cached_property
    def _posts(self) -> pl.DataFrame:
        assert self.score_set
        return read_posts(self.folder, self.score_set.trait, self.score_set.scorer, text=False)

    @cached_property
    def _attributes(self) -> pl.DataFrame:
        return tables.agents(self.folder)

    @cached_property
    def _activity(self) -> pl.DataFrame:
        return tables.post_counts(self.folder)

    @cached_property
    def _covariates(self) -> pl.DataFrame:
        from chirplab.ingest.readers.reader import read_table

        return read_table(self.options.covariates, "covariates")
