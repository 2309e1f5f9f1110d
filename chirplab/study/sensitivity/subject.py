"""The analysis that a check looks at, and the keeping of what it finds."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from typing import Any

from chirplab.core.errors import ChirplabError, InputError
from chirplab.core.executor import Executor
from chirplab.core.results import Result
from chirplab.core.workers import open_executor
from chirplab.sensitivity.evidence import ANALYSES, Evidence
from chirplab.store.folder import StudyFolder
from chirplab.store.manifest import Analysis, Manifest, ScoreSet
from chirplab.store.results import open_result, save_result
from chirplab.study.analyze.basis import BASIS, basis_of, rests_on
from chirplab.study.analyze.choice import analysis_options, choose_scores, settings_for
from chirplab.study.analyze.job import check_scores
from chirplab.study.analyze.parts import KeepingExecutor, parts_of
from chirplab.study.analyze.plan import Plan, Step
from chirplab.study.load_state import require_loaded
from chirplab.study.settings.sensitivity import CheckKeywords

TABLES = ("follows", "scores", "posts")


@dataclass(frozen=True)
class Subject:
    """`steps` are the estimates of one set of scores, as the remembered settings would make them."""

    folder: StudyFolder
    manifest: Manifest
    scores: ScoreSet
    steps: list[Step]
    options: CheckKeywords

    @classmethod
    def of(cls, folder: StudyFolder, options: CheckKeywords) -> "Subject":
        recipe, manifest = require_loaded(folder), folder.manifest()
        if "follows" not in manifest.tables:
            raise InputError(
                "The study has no ties, so it has no estimates to check. Load some with --follows."
            )
        scores = choose_scores(folder, recipe, vars(options)) or manifest.pick_scores()
        named = {"allow_unscored": options.allow_unscored}
        analysis = analysis_options(folder, settings_for(recipe, scores.name), named)
        plan = Plan(folder, manifest, scores, analysis)
        for held in (scores, *plan.controls):
            check_scores(held, analysis)
        steps = [step for step in plan.steps() if step.name in ANALYSES]
        subject = cls(folder, manifest, scores, steps, options)
        for name, stored in subject._analysis.results.items():
            if name in ANALYSES and not rests_on(basis_of(steps), name, stored):
                raise InputError(
                    f"The study's {name} was estimated under other settings, or by another version, so a "
                    "check would not describe it. Run `chirplab analyze` first."
                )
        return subject

    def evidence(self) -> Evidence:
        arguments = {step.name: step.arguments() for step in self.steps}
        follows, scores = (arguments["selection"][table] for table in TABLES[:2])
        keywords = {
            analysis: {name: value for name, value in given.items() if name not in TABLES}
            for analysis, given in arguments.items()
        }
        posts = arguments.get("accommodation", {}).get("posts")
        return Evidence.from_tables(follows, scores, posts, self.manifest.ties.directed, keywords)

    def check(self, name: str, choices: Any, run: Callable[[Executor], Result], *used: str | ScoreSet) -> Any:
        """The stored result `name`, made by `run` unless it is up to date.

        `choices` are the check's own options, and `used` is what it reads beyond the estimates' inputs.
        """
        inputs = {name: mark for step in self.steps for name, mark in step.inputs.items()}
        inputs |= self.manifest.inputs(*used)
        request, stored = {BASIS: basis_of(self.steps)} | asdict(choices), self._analysis.results.get(name)
        if (
            stored
            and (stored.inputs, stored.request) == (inputs, request)
            and rests_on(request[BASIS], name, stored)
        ):
            with suppress(ChirplabError, FileNotFoundError):  # a damaged one is made again
                return open_result(self.folder, stored)
        options = self.options
        parts = parts_of(self.folder, name, self.scores)
        with open_executor(options.scheduler, options.workers, options.executor) as inner:
            result = run(KeepingExecutor(inner, parts, inputs, request))
        result = replace(
            result, settings={"trait": self.scores.trait, "scorer": self.scores.scorer, **result.settings}
        )
        save_result(self.folder, name, result, inputs, request)
        parts.path.unlink(missing_ok=True)
        return result

    @property
    def _analysis(self) -> Analysis:
        return self.manifest.analyses.get(self.scores.name, Analysis())
