"""Where a study stands, told from its settings and its manifest alone."""

import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from chirplab.core.errors import InputError
from chirplab.core.wording import counted
from chirplab.ingest.filters import describe as describe_filters
from chirplab.llm.batch.on_order import on_order
from chirplab.scoring.scorers import JOURNAL_FILE
from chirplab.store.describe import describe_texts
from chirplab.store.folder import StudyFolder
from chirplab.store.manifest import Analysis, Manifest, ScoreSet, Ties
from chirplab.store.published import PAGE, homes
from chirplab.study.analyze.choice import choose_scores, settings_for
from chirplab.study.load_state import edited_since_load
from chirplab.study.settings.file import read_recipe
from chirplab.study.settings.recipe import SECTIONS, Recipe, describe, describe_input, report_settings

MOST_INPUTS_SHOWN = 12
# What other commands than analyze store.
CHECKS = {"reliability", "topics", "agreement", "truth", "robustness", "calibration"}


@dataclass(frozen=True, repr=False)
class Status:
    """`settings` holds the sections of study.toml."""

    path: Path
    manifest: Manifest
    settings: Recipe

    @classmethod
    def of(cls, folder: StudyFolder, path: Path | None = None) -> "Status":
        return cls(path or folder.path, folder.manifest(), read_recipe(folder))

    @property
    def next_step(self) -> str | None:
        """The command that comes next: load, score, analyze or report. None when all is up to date."""
        manifest, sets = self.manifest, self.manifest.score_sets
        if edited_since_load(manifest, self.settings) or not (sets or manifest.tables.keys() - {"agents"}):
            return "load"
        try:
            scores = choose_scores(StudyFolder(self.path), self.settings, {})
        except InputError:  # there are no scores yet, or several sets to choose from
            return "analyze" if any(not held.behind for held in sets) else "score"
        if scores and scores.behind:
            return "score"
        if (scores and scores.name != manifest.main) or not self._is_analysed(manifest.main):
            return "analyze"
        return None if self.report_is_current(manifest.main) else "report"

    def report_is_current(self, key: str) -> bool:
        analysis = self.manifest.analyses[key]
        report = None if analysis.of_other_versions else analysis.report
        written = (homes(self.path.expanduser(), self.manifest)[key] / PAGE).exists()
        return bool(report and written and report.settings == report_settings(self.settings))

    def _is_analysed(self, key: str) -> bool:
        analysis = self.manifest.analyses[key]
        if analysis.settings is None:
            return bool(analysis.results.keys() - CHECKS) and not analysis.outdated
        return not (analysis.outdated or analysis.missing) and analysis.settings == settings_for(
            self.settings, key
        )

    def __repr__(self) -> str:
        manifest, step = self.manifest, self.next_step
        lines = [*describe_data(manifest), *self._describe_settings()]
        lines += [f"Scores: {_describe_scores(held)}" for held in manifest.score_sets] or ["Scores: none"]
        batches, requests = on_order(StudyFolder(self.path).journal / JOURNAL_FILE)
        if batches:
            lines.append(
                f"On order: {counted(requests, 'request')} in {batches:,} batch{'es' * (batches > 1)}"
            )
        lines += self._describe_analysis(manifest.main)
        places = homes(self.path, manifest)
        for key in sorted({held.name for held in manifest.score_sets} - {manifest.main}):
            if key in places:
                lines += [f"In {places[key]}:", *(f"  {line}" for line in self._describe_analysis(key))]
            elif len(manifest.score_sets) > 1:
                lines.append(f"Missing: the analysis of {key}")
        lines.append(
            f"Next: chirplab {step} {shlex.quote(str(self.path))}" if step else "Everything is done."
        )
        return "\n".join(lines)

    def _describe_settings(self) -> Iterator[str]:
        inputs = self.settings["inputs"]
        yield "Settings, from study.toml:"
        yield from (f"  input: {describe_input(entry)}" for entry in inputs[:MOST_INPUTS_SHOWN])
        if len(inputs) > MOST_INPUTS_SHOWN:
            yield f"  and {counted(len(inputs) - MOST_INPUTS_SHOWN, 'more input')}"
        yield from (f"  {name}: {flags}" for name in SECTIONS if (flags := describe(self.settings[name])))
        if edited := edited_since_load(self.manifest, self.settings):
            yield f"Edited since the last load: the {' and '.join(edited)}"

    def _describe_analysis(self, key: str) -> Iterator[str]:
        analysis = self.manifest.analyses[key]
        of = f" of {key}" * (len(self.manifest.score_sets) > 1 and bool(key))
        if analysis.results or not analysis.outdated:
            yield f"Results{of}: {', '.join(analysis.results) or 'none'}"
        yield from _describe_outdated(analysis)
        if analysis.of_other_versions:
            yield f"{describe_other_versions(analysis)}. `chirplab report` first makes them again."
        if missing := [name for name in analysis.missing if name not in analysis.outdated]:
            yield f"Results missing: {', '.join(missing)}"
        if analysis.settings not in (None, settings_for(self.settings, key)):
            yield "The analysis settings have changed since these results were made."
        otherwise = "out of date" if analysis.report or analysis.outdated else "not written"
        yield f"Report: {'up to date' if self.report_is_current(key) else otherwise}"


def describe_data(manifest: Manifest) -> list[str]:
    counts = [counted(manifest.agents, "agent")] + [
        counted(manifest.tables[table].rows, noun) if table in manifest.tables else f"no {noun}s"
        for table, noun in (("documents", "document"), ("follows", "tie"))
    ]
    weeks = counted(manifest.weeks, "week")
    if calendar := manifest.calendar:
        length = f" of {counted(calendar.period, 'day')}" * (calendar.period != 7)
        weeks += f"{length} from {calendar.start} ({calendar.time_zone})"
    filters = [f"Filters: {describe_filters(manifest.filters)}"] if manifest.filters else []
    return [
        *describe_texts(manifest),
        f"Study: {', '.join(counts)}; {weeks}",
        *_describe_ties(manifest),
        *filters,
    ]


def _describe_ties(manifest: Manifest) -> Iterator[str]:
    ties = manifest.ties
    if "follows" in manifest.tables and ties != Ties():
        words = [
            "replies" if ties.from_replies else ties.kind,
            *["weighted"] * ties.weighted,
            *["undirected"] * (not ties.directed),
        ]
        if ties.kind == "interactions":
            words.append(
                f"each lasts {counted(ties.memory, 'week')}" if ties.memory else "each lasts for ever"
            )
        judged = ties.kind == "interactions" and "tie_memory" not in manifest.loaded["ties"]
        yield (
            f"Ties: {', '.join(words)}"
            + ", judged from the gaps between contacts (see --tie-memory)" * judged
        )


def describe_outdated(manifest: Manifest) -> list[str]:
    """What a load has left to be done again."""
    behind = [f"Scores: {_describe_scores(held)}" for held in manifest.score_sets if held.behind]
    return [*behind, *_describe_outdated(manifest.analyses[manifest.main])]


def describe_other_versions(analysis: Analysis) -> str:
    results = analysis.of_other_versions
    versions = sorted({result.version for result in results.values()})
    return f"Made by chirplab {' and '.join(versions)}, not by this version: {', '.join(results)}"


def _describe_scores(held: ScoreSet) -> str:
    counts = {"missing": held.missing, "not yet scored": held.unscored}
    return f"{held.name}, {held.scored:,} scored" + "".join(
        f", {count:,} {what}" for what, count in counts.items() if count
    )


def _describe_outdated(analysis: Analysis) -> Iterator[str]:
    if analysis.outdated:
        reasons = "; ".join(dict.fromkeys(analysis.outdated.values()))
        yield f"Results out of date: {', '.join(analysis.outdated)} ({reasons})"
