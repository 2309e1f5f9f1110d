"""What a file's columns are, and where each one's values come from."""

from dataclasses import dataclass

from chirplab.ingest.readers.delimited import Layout


@dataclass(frozen=True)
class Field:
    """A column as the user names it, of DuckDB's `type`; JSON for lists and records.

    It is the file's own `column`, or lies under `keys` inside that; or else it has one `value`, from a folder
    such as kind=comment/. An `assumed` field was not seen, but may come later in a JSON file.
    """

    name: str
    type: str
    column: int | None
    keys: tuple[str, ...] = ()
    value: str | None = None
    assumed: bool = False


@dataclass(frozen=True)
class Shape:
    """Files of one shape can be read in one scan. `columns` are the file's own, in order."""

    format: str
    columns: tuple[str, ...]
    fields: tuple[Field, ...]
    layout: Layout | None = None
    compression: str | None = None  # as DuckDB names it; None if it cannot read the file

    @property
    def header(self) -> tuple[str, ...]:
        return tuple(field.name for field in self.fields)

    @property
    def assumed(self) -> tuple[str, ...]:
        return tuple(field.name for field in self.fields if field.assumed)

    @property
    def seen(self) -> tuple[str, ...]:
        """The header without the assumed fields, which come last."""
        return tuple(field.name for field in self.fields if not field.assumed)

    def type_at(self, place: int | None) -> str:
        """The type of a field in the view `raw`."""
        return (
            "VARCHAR"
            if place is None or self.fields[place].type in ("JSON", "BLOB")
            else self.fields[place].type
        )
