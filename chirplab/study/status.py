"""Where a study stands, told from its manifest alone."""

import shlex
from dataclasses import dataclass
from pathlib import Path

from chirplab.core.wording import counted
from chirplab.ingest.filters import describe
from chirplab.store.manifest import Manifest, ScoreSet


@dataclass(frozen=True, repr=False)
class Status:
    path: Path
    manifest: Manifest

    @property
    def next_step(self) -> str | None:
        """The command that comes next: load, score, analyze or report. None when all is up to date."""
        manifest, sets = self.manifest, self.manifest.score_sets
        if "documents" in manifest.tables and all(held.behind for held in sets):
            return "score"
        if not sets and "follows" not in manifest.tables:
            return "load"
        if not manifest.results or manifest.stale_results():
            return "analyze"
        used = {name for result in manifest.results.values() for name in result.inputs}
        if sets and not used & manifest.inputs(*sets).keys():
            return "analyze"
        return None if self._report_state() == "up to date" else "report"

    def _report_state(self) -> str:
        if self.manifest.report is None or not (self.path.expanduser() / "report.html").exists():
            return "not written"
        return "up to date" if self.manifest.report_is_current else "out of date"

    def __repr__(self) -> str:
        manifest, step = self.manifest, self.next_step
        current = [name for name in manifest.results if not manifest.changed_inputs(name)]
        lines = describe_data(manifest)
        lines += [f"Scores: {_describe_scores(held)}" for held in manifest.score_sets] or ["Scores: none"]
        if current or not manifest.results:
            lines.append(f"Results: {', '.join(current) or 'none'}")
        lines += [*_describe_stale(manifest), f"Report: {self._report_state()}"]
        lines.append(
            f"Next: chirplab {step} {shlex.quote(str(self.path))}" if step else "Everything is done."
        )
        return "\n".join(lines)


def describe_data(manifest: Manifest) -> list[str]:
    counts = [counted(manifest.agents, "agent")] + [
        counted(manifest.tables[table].rows, noun) if table in manifest.tables else f"no {noun}s"
        for table, noun in (("documents", "document"), ("follows", "tie"))
    ]
    weeks = counted(manifest.weeks, "week")
    if calendar := manifest.calendar:
        length = f" of {counted(calendar.period, 'day')}" * (calendar.period != 7)
        weeks += f"{length} from {calendar.start} ({calendar.time_zone})"
    filters = [f"Filters: {describe(manifest.filters)}"] if manifest.filters else []
    return [f"Study: {', '.join(counts)}; {weeks}", *filters]


def describe_outdated(manifest: Manifest) -> list[str]:
    """What a load has left to be done again."""
    behind = [f"Scores: {_describe_scores(held)}" for held in manifest.score_sets if held.behind]
    return behind + _describe_stale(manifest)


def _describe_scores(held: ScoreSet) -> str:
    counts = {"missing": held.missing, "not yet scored": held.unscored}
    return f"{held.name}, {held.scored:,} scored" + "".join(
        f", {count:,} {what}" for what, count in counts.items() if count
    )


def _describe_stale(manifest: Manifest) -> list[str]:
    stale = manifest.stale_results()
    changed = dict.fromkeys(name for result in stale for name in manifest.changed_inputs(result))
    return [f"Results out of date: {', '.join(stale)} (the {' and '.join(changed)} changed)"] if stale else []
