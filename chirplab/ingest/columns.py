"""The user's names for our columns."""

from collections.abc import Mapping, Sequence

from chirplab.core.errors import InputError, check_choice
from chirplab.ingest.readers.schema import Schema


def column_maps(
    columns: Mapping[str, str] | Sequence[str] | str, tables: Sequence[str]
) -> dict[str, dict[str, str]]:
    """For each table, the user's names, from pairs such as agent=user or posts.time=created_at."""
    if not isinstance(columns, Mapping):
        pairs = [
            pair for text in ([columns] if isinstance(columns, str) else columns) for pair in text.split(",")
        ]
        if wrong := [pair for pair in pairs if not pair.partition("=")[2]]:
            example = Schema.named(tables[0]).columns[0].name
            raise InputError(f"--columns takes pairs such as {example}=NAME, not {wrong[0]!r}.")
        columns = {ours.strip(): theirs for ours, _, theirs in (pair.partition("=") for pair in pairs)}
    names = {table: [column.name for column in Schema.named(table).columns] for table in tables}
    known = [*dict.fromkeys(name for table in tables for name in names[table])]
    for ours in columns:
        table, _, name = ours.rpartition(".")
        check_choice("column", name, names[check_choice("table", table, tables)] if table else known)
    return {
        table: {
            name: theirs
            for name in names[table]
            if (theirs := columns.get(f"{table}.{name}", columns.get(name)))
        }
        for table in tables
    }
