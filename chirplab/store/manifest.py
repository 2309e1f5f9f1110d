"""What a study holds. The manifest names every stored file, so replacing it commits a change."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import date, timedelta
from typing import Any

from chirplab import __version__
from chirplab.core.errors import InputError

SUPPLIED = "supplied"  # the scorer of ready-made scores
POSTS = "posts"  # in a set's further files, the scores of single posts
NO_SCORES = ""  # the key of the analysis of a network alone


@dataclass(frozen=True)
class Calendar:
    """Week 1 begins at midnight on `start` in `time_zone`; each week lasts `period` days."""

    start: str
    time_zone: str = "UTC"
    period: int = 7

    def week_start(self, week: int) -> date:
        return date.fromisoformat(self.start) + timedelta(days=(week - 1) * self.period)


@dataclass(frozen=True)
class StoredTable:
    file: str
    rows: int
    fingerprint: str


@dataclass(frozen=True)
class Funnel:
    """The fate of one log's rows: `rows_in` is `kept` plus all that were dropped."""

    rows_in: int
    kept: int
    dropped: dict[str, int]


@dataclass(frozen=True)
class Removal:
    """Words that were not their authors': the `posts` that held some, and their `share` of characters."""

    posts: int
    share: float


@dataclass(frozen=True)
class Copy:
    """The rows of one version of a file, frame or dump. They are `part` of a stored file.

    `name` is the file's path from the study's folder. An `earlier` version was kept by --update add. Rows are
    placed by their `form` (time, week, post_id or agent), which `first` and `last` bound; times are Unix
    microseconds. `dropped` counts the rows that the copy leaves out. `further_files` may hold its `rejects`,
    and the agents known to be `active` enough for the filters. In a study from format 1, rows in the
    `replaced` spans gave way to a later version.
    """

    table: str
    name: str
    stamp: str
    reading: dict[str, Any]
    file: str
    part: int
    rows_in: int
    dropped: dict[str, int]
    form: str = "time"
    first: int | None = None
    last: int | None = None
    earlier: bool = False
    notes: list[str] = field(default_factory=list)
    replaced: list[list[int]] = field(default_factory=list)
    further_files: dict[str, str] = field(default_factory=dict)

    @property
    def from_dump(self) -> bool:
        return "platform" in self.reading["file"]


@dataclass(frozen=True)
class Ties:
    """What the tie table holds. Interactions last `memory` weeks, or for ever if it is None."""

    kind: str = "follows"
    memory: int | None = None
    directed: bool = True
    weighted: bool = False
    from_replies: bool = False


@dataclass(frozen=True)
class ScoreSet:
    """One scorer's scores of one trait.

    `scored` rows have a score, `missing` rows have a reason instead, and `unscored` documents have no row.
    `further_files` may hold the scores of single `posts`, by `post_id` or by `key`. `details` may
    count the `posts_left_out` for each reason, and say how closely `fast` scores match the full model's.
    """

    trait: str
    scorer: str
    provenance: dict[str, Any]
    file: str
    fingerprint: str
    scored: int
    missing: int
    unscored: int
    further_files: dict[str, str] = field(default_factory=dict)
    details: dict[str, Any] = field(default_factory=dict)

    @property
    def by_post(self) -> bool:
        """Whether chirplab scored single posts, and each document's score is their mean."""
        return POSTS in self.further_files and self.scorer != SUPPLIED

    @property
    def name(self) -> str:
        return scores_name(self.trait, self.scorer)

    @property
    def behind(self) -> bool:
        """Whether some documents are new or changed since this scorer last ran."""
        return self.unscored > 0


@dataclass(frozen=True)
class StoredResult:
    """`kind` is a key of `results.KINDS`; `request` is what the caller needs to tell if it must be redone."""

    kind: str
    file: str
    details: dict[str, str]
    settings: dict[str, Any]
    dropped: dict[str, int]
    inputs: dict[str, str]
    request: dict[str, Any]
    version: str


@dataclass(frozen=True)
class StoredReport:
    """A zip `file` of the page and its exports, made from the files of these `results`.

    Format 1 kept the page alone, outside the store, and so has no file.
    """

    file: str | None
    results: dict[str, str]
    settings: dict[str, Any]


@dataclass(frozen=True)
class LastReport:
    """The zip `file` of the last report, current or not, and the `fingerprints` of its page and figures."""

    file: str
    fingerprints: dict[str, str]


@dataclass
class Analysis:
    """What was made from one set of scores. Its `results` share `settings` and describe the current data.

    `outdated` says why each removed result went, and `missing` names those that the last analysis left out.
    """

    results: dict[str, StoredResult] = field(default_factory=dict)
    settings: dict[str, Any] | None = None
    outdated: dict[str, str] = field(default_factory=dict)
    missing: list[str] = field(default_factory=list)
    report: StoredReport | None = None
    last_report: LastReport | None = None

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> "Analysis":
        report = stored["report"] and StoredReport(**stored["report"])
        last = stored.get("last_report") and LastReport(**stored["last_report"])
        return cls(
            **{**stored, "results": _results(stored["results"]), "report": report, "last_report": last}
        )

    @property
    def awaits_new_data(self) -> bool:
        """Whether results have gone out of date since the last analysis."""
        return bool(self.outdated.keys() - set(self.missing))

    @property
    def of_other_versions(self) -> dict[str, StoredResult]:
        """What `analyze` made in another version, whose estimators and columns may differ from today's."""
        made = {name: result for name, result in self.results.items() if "analysis" in result.request}
        return {name: result for name, result in made.items() if result.version != __version__}

    def result_files(self) -> dict[str, str]:
        return {name: result.file for name, result in self.results.items()}


@dataclass
class Manifest:
    """`tables` may hold follows, agents, posts and documents, which were built under the `loaded` settings.

    `analyses` are keyed by their scores' name, and results/ shows the `main` one. `unfinished` holds the
    results of an analysis that was interrupted.
    """

    id: str = ""
    loaded: dict[str, Any] = field(default_factory=dict)
    calendar: Calendar | None = None
    weeks: int = 0
    agents: int = 0
    filters: dict[str, Any] = field(default_factory=dict)
    ties: Ties = field(default_factory=Ties)
    funnels: dict[str, Funnel] = field(default_factory=dict)
    text_changes: dict[str, Removal] = field(default_factory=dict)
    broken_links: dict[str, int] = field(default_factory=dict)
    sources: list[Copy] = field(default_factory=list)
    tables: dict[str, StoredTable] = field(default_factory=dict)
    score_sets: list[ScoreSet] = field(default_factory=list)
    embeddings: dict[str, list[str]] = field(default_factory=dict)  # the files of each kind
    analyses: dict[str, Analysis] = field(default_factory=lambda: {NO_SCORES: Analysis()})
    main: str = NO_SCORES
    unfinished: dict[str, StoredResult] = field(default_factory=dict)

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> "Manifest":
        parsed: dict[str, Any] = {
            "calendar": stored["calendar"] and Calendar(**stored["calendar"]),
            "ties": Ties(**stored["ties"]),
            "funnels": {name: Funnel(**funnel) for name, funnel in stored["funnels"].items()},
            "text_changes": {name: Removal(**removal) for name, removal in stored["text_changes"].items()},
            "sources": [Copy(**source) for source in stored["sources"]],
            "tables": {name: StoredTable(**table) for name, table in stored["tables"].items()},
            "score_sets": [ScoreSet(**scores) for scores in stored["score_sets"]],
            "analyses": {key: Analysis.from_dict(analysis) for key, analysis in stored["analyses"].items()},
            "unfinished": _results(stored["unfinished"]),
        }
        manifest = cls(**{name: value for name, value in stored.items() if name != "format"} | parsed)
        manifest.drop_outdated()
        return manifest

    @property
    def results(self) -> dict[str, StoredResult]:
        """The main analysis's results."""
        return self.analyses[self.main].results

    @property
    def lacks_posts(self) -> bool:
        """Format 1 had no table of single posts."""
        return "documents" in self.tables and "posts" not in self.tables

    def analysis_of(self, key: str) -> Analysis:
        """The analysis of a set of scores, begun if need be. The first one takes over the network's."""
        if key not in self.analyses and self.main == NO_SCORES:
            self.analyses[key], self.main = self.analyses.pop(NO_SCORES), key
        return self.analyses.setdefault(key, Analysis())

    def reach(self, week: Any) -> None:
        self.weeks = max(self.weeks, week or 0)

    def all_results(self) -> Iterator[tuple[str, StoredResult]]:
        for analysis in self.analyses.values():
            yield from analysis.results.items()
        yield from self.unfinished.items()

    def files(self) -> set[str]:
        """Every stored file that is still in use."""
        results = [result for _, result in self.all_results()]
        reports = [kept for one in self.analyses.values() for kept in (one.report, one.last_report) if kept]
        extended: list[Any] = [*self.sources, *self.score_sets]
        holders: list[Any] = [*extended, *self.tables.values(), *results, *reports]
        details = {file for result in results for file in result.details.values()}
        further = {file for holder in extended for file in holder.further_files.values()}
        return {holder.file for holder in holders if holder.file}.union(
            details, further, *self.embeddings.values()
        )

    def find_scores(self, trait: str, scorer: str) -> ScoreSet | None:
        """The set with exactly this trait and scorer, if there is one."""
        return next((held for held in self.score_sets if (held.trait, held.scorer) == (trait, scorer)), None)

    def pick_scores(self, trait: str | None = None, scorer: str | None = None, prefer: str = "") -> ScoreSet:
        """The only set that matches, or the one named `prefer` among several; else an error."""
        if not self.score_sets:
            raise InputError("The study has no scores. Run `chirplab score`, or load some with --scores.")
        found = [
            held for held in self.score_sets if trait in (None, held.trait) and scorer in (None, held.scorer)
        ]
        found = [held for held in found if held.name == prefer] or found
        if len(found) == 1:
            return found[0]
        choices = "; ".join(
            f"--trait {held.trait!r} --scorer {held.scorer!r}" for held in found or self.score_sets
        )
        problem = "several sets of scores" if found else "no such scores"
        raise InputError(f"The study has {problem}. Choose one: {choices}.")

    def inputs(self, *used: str | ScoreSet) -> dict[str, str]:
        """Fingerprints of the named tables and score sets, to save with a result made from them."""
        current = self._fingerprints()
        names = [item if isinstance(item, str) else f"scores of {item.name}" for item in used]
        return {name: current.get(name, "") for name in names}

    def drop_outdated(self) -> None:
        """Remove each result and report that describes earlier data, so that none can be read."""
        self.unfinished = {name: one for name, one in self.unfinished.items() if not self._changed(one)}
        for analysis in self.analyses.values():
            for name, result in list(analysis.results.items()):
                if changed := self._changed(result):
                    del analysis.results[name]
                    analysis.outdated[name] = f"the {' and '.join(changed)} changed"
            if analysis.report and analysis.report.results != analysis.result_files():
                analysis.report = None
        held = {NO_SCORES, *(scores.name for scores in self.score_sets)}
        for key in set(self.analyses) - held:
            if key == self.main:
                self.analyses[NO_SCORES], self.main = self.analyses.pop(key), NO_SCORES
            elif not any(result.settings.get("scorer") for result in self.analyses[key].results.values()):
                del self.analyses[key]

    def _changed(self, result: StoredResult) -> list[str]:
        current = self._fingerprints()
        return [name for name, then in result.inputs.items() if current.get(name, "") != then]

    def _fingerprints(self) -> dict[str, str]:
        tables = {name: table.fingerprint for name, table in self.tables.items()}
        # New documents outdate a result even before they are scored.
        scores = {f"scores of {held.name}": f"{held.fingerprint}+{held.unscored}" for held in self.score_sets}
        return tables | scores


def scores_name(trait: str, scorer: str) -> str:
    return f"{trait} by {scorer}"


def _results(stored: Mapping[str, Any]) -> dict[str, StoredResult]:
    return {name: StoredResult(**result) for name, result in stored.items()}
