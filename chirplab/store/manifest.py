"""What a study holds. The manifest names every stored file, so replacing it commits a change."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date, timedelta
from typing import Any

from chirplab.core.errors import InputError

SUPPLIED = "supplied"  # the scorer of ready-made scores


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
class Copy:
    """One version of a file, frame or dump that was loaded, whose rows are `part` of a stored file.

    `first` and `last` bound its times in Unix microseconds, or its weeks. Rows in the `replaced`
    spans gave way to a later version. `dropped` counts the rows that the copy leaves out. `further_files`
    may hold its `rejects`, and the agents known to be `active` enough for the filters.
    """

    table: str
    name: str
    stamp: str
    reading: dict[str, Any]
    file: str
    part: int
    rows_in: int
    dropped: dict[str, int]
    load: int
    first: int | None = None
    last: int | None = None
    replaced: list[list[int]] = field(default_factory=list)
    further_files: dict[str, str] = field(default_factory=dict)

    @property
    def from_dump(self) -> bool:
        return "platform" in self.reading["file"]


@dataclass(frozen=True)
class ScoreSet:
    """One scorer's scores of one trait.

    `scored` rows have a score, `missing` rows have a reason instead, and `unscored` documents have no row.
    """

    trait: str
    scorer: str
    provenance: dict[str, Any]
    file: str
    fingerprint: str
    scored: int
    missing: int
    unscored: int

    @property
    def name(self) -> str:
        return f"{self.trait} by {self.scorer}"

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


@dataclass
class Manifest:
    """`tables` may hold follows, agents and documents; `filters` and `funnels` tell how they were made."""

    calendar: Calendar | None = None
    weeks: int = 0
    agents: int = 0
    filters: dict[str, Any] = field(default_factory=dict)
    funnels: dict[str, Funnel] = field(default_factory=dict)
    sources: list[Copy] = field(default_factory=list)
    tables: dict[str, StoredTable] = field(default_factory=dict)
    score_sets: list[ScoreSet] = field(default_factory=list)
    results: dict[str, StoredResult] = field(default_factory=dict)
    report: dict[str, str] | None = None  # the files of the results that the report shows

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> "Manifest":
        return cls(
            calendar=stored["calendar"] and Calendar(**stored["calendar"]),
            weeks=stored["weeks"],
            agents=stored["agents"],
            filters=stored["filters"],
            funnels={name: Funnel(**funnel) for name, funnel in stored["funnels"].items()},
            sources=[Copy(**source) for source in stored["sources"]],
            tables={name: StoredTable(**table) for name, table in stored["tables"].items()},
            score_sets=[ScoreSet(**scores) for scores in stored["score_sets"]],
            results={name: StoredResult(**result) for name, result in stored["results"].items()},
            report=stored["report"],
        )

    def files(self) -> set[str]:
        """Every stored file that is still in use."""
        holders: list[Any] = [*self.sources, *self.tables.values(), *self.score_sets, *self.results.values()]
        details = {file for result in self.results.values() for file in result.details.values()}
        further = {file for source in self.sources for file in source.further_files.values()}
        return {holder.file for holder in holders} | details | further

    def find_scores(self, trait: str, scorer: str) -> ScoreSet | None:
        """The set with exactly this trait and scorer, if there is one."""
        return next((held for held in self.score_sets if (held.trait, held.scorer) == (trait, scorer)), None)

    def pick_scores(self, trait: str | None = None, scorer: str | None = None) -> ScoreSet:
        """The only set that matches, or an error that lists the choices."""
        if not self.score_sets:
            raise InputError("The study has no scores. Run `chirplab score`, or load some with --scores.")
        found = [
            held for held in self.score_sets if trait in (None, held.trait) and scorer in (None, held.scorer)
        ]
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

    def changed_inputs(self, result: str) -> list[str]:
        """What has changed since a stored result was made; empty while it is up to date."""
        current = self._fingerprints()
        return [name for name, then in self.results[result].inputs.items() if current.get(name, "") != then]

    def stale_results(self) -> list[str]:
        return [name for name in self.results if self.changed_inputs(name)]

    def result_files(self) -> dict[str, str]:
        return {name: result.file for name, result in self.results.items()}

    @property
    def report_is_current(self) -> bool:
        return self.report == self.result_files() and not self.stale_results()

    def _fingerprints(self) -> dict[str, str]:
        tables = {name: table.fingerprint for name, table in self.tables.items()}
        # New documents outdate a result even before they are scored.
        scores = {f"scores of {held.name}": f"{held.fingerprint}+{held.unscored}" for held in self.score_sets}
        return tables | scores
