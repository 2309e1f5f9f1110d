"""`Study.report` and `Study.export`."""

from dataclasses import dataclass
from pathlib import Path

from chirplab.core.errors import ChirplabError
from chirplab.core.files import PathLike
from chirplab.core.options import takes
from chirplab.study.base import StudyBase


@dataclass(frozen=True, kw_only=True)
class ReportOptions:
    """What the report shows.

    Parameters
    ----------
    hide_names
        Show no agent's name in the report or its exports.
    """

    hide_names: bool = False


class Reporting(StudyBase):
    @takes(ReportOptions)
    def report(self, options: ReportOptions) -> Path:
        """Write report.html, with every figure and table in exports/, and return its path."""
        from chirplab.store.results import read_result, record_report

        with self.folder.writing():
            manifest, path = self.folder.manifest(), self.folder.path / "report.html"
            if not any("analysis" in stored.request for stored in manifest.results.values()):
                raise ChirplabError(f"{self.path} has no results yet. Run `chirplab analyze` first.")
            if stale := manifest.stale_results():
                raise ChirplabError(
                    f"The data have changed since these results were made: {', '.join(stale)}. "
                    "Run `chirplab analyze` first."
                )
            from chirplab.report.study import write_study_report

            results = {name: read_result(self.folder, name) for name in manifest.results}
            write_study_report(path, manifest, results, options.hide_names)
            record_report(self.folder)
        return path

    def export(
        self, path: PathLike, week: int | None = None, trait: str | None = None, scorer: str | None = None
    ) -> Path:
        """Write one week's network for Gephi, with scores and attributes, and return the path.

        `path` ends in .gexf or .graphml; `week` is by default the last. Name the `trait` or `scorer`
        if the study has several sets of scores.
        """
        from chirplab.store import tables
        from chirplab.store.scores import read_scores
        from chirplab.structure.export import write_network

        scored = trait or scorer or self.folder.manifest().score_sets
        scores = read_scores(self.folder, trait, scorer) if scored else None
        return write_network(path, tables.follows(self.folder), scores, week, tables.agents(self.folder))
