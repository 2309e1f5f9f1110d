"""An experiment's folder: four tables, the settings that made them, and the journal of paid answers."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import polars as pl

from chirplab import __version__
from chirplab.core.errors import ChirplabError, InputError
from chirplab.core.files import PathLike, atomic_write
from chirplab.store.locked import LockedFolder

TABLES = ("edges", "personas", "decisions", "runs")
ROWS_AT_ONCE = 20_000

# For each condition: label, varied, key, settings, runs, prices, and once built finished, decisions and sent.
ConditionRecord = dict[str, Any]


class ExperimentFolder(LockedFolder):
    manifest_name, format = "chirplab-experiment.json", 1
    kind, made_by = "an experiment", "`chirplab grow`, `generate` or `experiment`"

    def __init__(self, path: PathLike) -> None:
        super().__init__(path)
        self.journal = self.path / "journal" / "answers.sqlite"
        self.report = self.path / "report.html"
        self.rules = self.path / "rules"

    def table(self, name: str) -> Path:
        return self.path / f"{name}.parquet"

    def records(self) -> list[ConditionRecord]:
        """The conditions whose tables are whole."""
        manifest = self._manifest()
        if not manifest["whole"]:
            raise ChirplabError(f"{self.path} is not finished. Run its command again to go on.")
        return manifest["conditions"]

    def read(self, name: str, runs: Sequence[int] | None = None) -> pl.DataFrame:
        self.records()
        try:
            with self.table(name).open("rb") as file:
                table = pl.scan_parquet(file)
                return (table if runs is None else table.filter(pl.col("run").is_in(runs))).collect()
        except (FileNotFoundError, pl.exceptions.ComputeError) as error:
            raise ChirplabError(
                f"{self.table(name)} is missing or damaged. Run its command again with --replace."
            ) from error

    def check(self, planned: Sequence[ConditionRecord], replace: bool) -> None:
        """Refuse a folder that is not ours, or whose networks the plan would lose. A plan may add to them."""
        if not self.exists:
            return self._check_empty()
        runs = {record["key"]: record["runs"] for record in planned}
        for old in self._manifest()["conditions"]:
            if old["finished"] and runs.get(old["key"], 0) < old["runs"] and not replace:
                raise InputError(
                    f"{self.path} holds networks of other settings ({_difference(old, planned)}). "
                    "Name another folder, or add --replace to overwrite them."
                )

    def is_done(self, planned: Sequence[ConditionRecord]) -> bool:
        manifest = self._manifest()
        return (
            manifest["whole"]
            and len(manifest["conditions"]) == len(planned)
            and all(
                old == old | new | {"finished": new["runs"]}
                for old, new in zip(manifest["conditions"], planned, strict=True)
            )
            and all(self.table(name).is_file() for name in TABLES)
        )

    @contextmanager
    def writing(self) -> Iterator[None]:
        with self._locked():
            if not self.exists:
                self._commit([], whole=False)
            yield

    def write(self, runs: Iterable[Mapping[str, pl.DataFrame]], records: Sequence[ConditionRecord]) -> None:
        """Replace the tables with each run's rows. `records` are stored as they stand after the last run."""
        with ExitStack() as replacing:
            scratch = {name: replacing.enter_context(atomic_write(self.table(name))) for name in TABLES}
            _write_tables(runs, scratch)
            self._commit(records, whole=False)
            for stale in [self.report, *self.rules.glob("condition-*.toml")]:
                stale.unlink(missing_ok=True)
        self._commit(records, whole=True)

    def _commit(self, records: Sequence[ConditionRecord], whole: bool) -> None:
        self._write_manifest({"version": __version__, "whole": whole, "conditions": records})

    def _manifest(self) -> dict[str, Any]:
        return self._read_manifest(lambda stored: {name: stored[name] for name in ("whole", "conditions")})


def _write_tables(runs: Iterable[Mapping[str, pl.DataFrame]], paths: Mapping[str, Path]) -> None:
    """Stream to disk, so that memory does not grow with the number of runs."""
    from pyarrow.parquet import ParquetWriter

    waiting: dict[str, list[pl.DataFrame]] = {name: [] for name in paths}
    writers: dict[str, ParquetWriter] = {}

    def flush(name: str) -> None:
        rows = pl.concat(waiting[name]).to_arrow()
        if name not in writers:
            file = files.enter_context(paths[name].open("wb"))
            writer = ParquetWriter(
                file, rows.schema, compression="zstd", use_dictionary=False, write_statistics=["run"]
            )
            writers[name] = files.enter_context(writer)
        writers[name].write_table(rows)
        waiting[name].clear()

    with ExitStack() as files:
        heights = dict.fromkeys(paths, 0)
        for tables in runs:
            for name, rows in tables.items():
                waiting[name].append(rows)
                heights[name] += rows.height
                if heights[name] >= ROWS_AT_ONCE:
                    flush(name)
                    heights[name] = 0
        for name in paths:
            if waiting[name]:
                flush(name)


def _difference(old: ConditionRecord, planned: Sequence[ConditionRecord]) -> str:
    def differing(new: ConditionRecord) -> list[str]:
        return [
            name
            for name in old["settings"] | new["settings"]
            if old["settings"].get(name) != new["settings"].get(name)
        ]

    names = min(map(differing, planned), key=len)
    if not names:
        return f"runs was {old['runs']}"
    shown = {name: old["settings"].get(name, "not set") for name in names[:3]}
    return ", ".join(
        f"{name} was {value}" if len(str(value)) < 30 else f"other {name}" for name, value in shown.items()
    )
