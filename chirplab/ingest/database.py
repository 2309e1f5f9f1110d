"""The one place where SQL runs. Steps live in sql/, and users' values reach them only as parameters."""

import glob
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

import duckdb
import polars as pl

from chirplab.core.errors import ChirplabError

MEMORY_LIMIT = "2GB"  # beyond this, DuckDB works through the scratch folder


class Database:
    """An in-memory DuckDB connection, with the macros of sql/macros.sql."""

    def __init__(self, connection: duckdb.DuckDBPyConnection, scratch: Path) -> None:
        self.connection = connection
        self.scratch = scratch

    def run(self, step: str, **parameters: Any) -> duckdb.DuckDBPyRelation:
        """Run sql/<step>.sql. Parameters go to its last statement; if that is a query, it runs when read."""
        try:
            return self.connection.sql(_step(step), params=parameters)
        except duckdb.Error as error:
            error.add_note(f"In sql/{step}.sql")
            raise

    def frame(self, step: str, **parameters: Any) -> pl.DataFrame:
        return self.run(step, **parameters).pl()

    def row(self, step: str, **parameters: Any) -> tuple[Any, ...]:
        return self.run(step, **parameters).fetchall()[0]

    def put(self, name: str, frame: pl.DataFrame) -> None:
        """Make a table of a frame."""
        self.connection.register("frame", frame.to_arrow())
        self.connection.execute(f"CREATE OR REPLACE TABLE {name} AS FROM frame")

    def language_tags(self, languages: list[str]) -> list[str]:
        """The user's languages, spelt as the logs' are once read."""
        query = "SELECT language_tag(unnest($languages::VARCHAR[]))"
        return [tag for (tag,) in self.connection.execute(query, {"languages": languages}).fetchall()]

    def set(self, **variables: Any) -> None:
        """Bind values for views and macros, which cannot take parameters."""
        for name, value in variables.items():
            self.connection.execute(f"SET VARIABLE {name} = $value", {"value": value})


@contextmanager
def connect(scratch: Path, time_zone: str = "UTC") -> Iterator[Database]:
    config: dict[str, Any] = {
        "memory_limit": MEMORY_LIMIT,
        "temp_directory": str(scratch / "spill"),
        "autoinstall_known_extensions": False,
        "enable_external_file_cache": False,
    }
    with duckdb.connect(config=config) as connection:
        # In Jupyter without ipywidgets the bar is already off, and DuckDB refuses to be told so.
        if connection.sql("SELECT current_setting('enable_progress_bar')").fetchall()[0][0]:
            connection.execute("SET enable_progress_bar = false")
        database = Database(connection, scratch)
        database.set(zone=time_zone)
        database.run("macros")
        try:
            yield database
        except (duckdb.IOException, duckdb.OutOfMemoryException) as error:
            lacking = "space" if isinstance(error, duckdb.IOException) else "memory and disk space"
            raise ChirplabError(
                f"{first_line(error)}. Check the free {lacking}, then run this again."
            ) from error
        except RuntimeError as error:
            if isinstance(error.__cause__, KeyboardInterrupt):
                raise KeyboardInterrupt from error
            raise


def literal_path(path: Path) -> str:
    """A path that DuckDB will not take for a pattern."""
    return glob.escape(str(path))


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def first_line(error: Exception) -> str:
    return str(error).partition("\n")[0].rstrip(". ")


@cache
def _step(name: str) -> str:
    return (files("chirplab.sql") / f"{name}.sql").read_text(encoding="utf-8")
