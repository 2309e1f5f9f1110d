"""SQL that reads a column by its type in the schema and in the file. The rules are in sql/macros.sql."""

from chirplab.core.limits import MAX_RECORD_BYTES, MAX_WEEKS
from chirplab.ingest.database import identifier
from chirplab.ingest.readers.input_file import Shape
from chirplab.ingest.readers.schema import Column

EXACT_FLOATS = {"FLOAT": 2**24, "DOUBLE": 2**53}
WHOLE_NUMBERS = {"week": (1, MAX_WEEKS), "integer": (-(2**53), 2**53)}


def raw_name(column: Column) -> str:
    return identifier(f"raw_{column.name}")


def as_written(shape: Shape, place: int | None) -> str:
    """The value at a place in the header, from the scan's columns c0, c1, …"""
    if place is None:
        return "NULL::VARCHAR"
    if place >= len(shape.types):
        return (
            f"nullif(getvariable('partitions')[{place - len(shape.types) + 1}], '__HIVE_DEFAULT_PARTITION__')"
        )
    if shape.types[place] == "JSON":
        return f"(c{place} ->> '$')"
    if shape.types[place] == "BLOB":
        return f"decode(c{place})"
    return f"nullif(c{place}, 'nan')" if shape.types[place] in EXACT_FLOATS else f"c{place}"


def as_read(column: Column, shape: Shape, place: int | None) -> str:
    """The value as the schema wants it, or null. Times are in times.py."""
    raw, kind = raw_name(column), shape.type_at(place)
    if column.type == "choice":
        return f"'{next(iter(column.choices))}'" if place is None else _as_choice(f"{raw}::VARCHAR", column)
    if column.type == "number":
        return as_number(raw, kind, shape)
    if column.type in WHOLE_NUMBERS:
        return "as_whole({}, {}, {})".format(as_number(raw, kind, shape), *WHOLE_NUMBERS[column.type])
    if place is None or kind.endswith(("INT", "INTEGER")):
        return f"{raw}::VARCHAR"
    if column.type == "id" and kind in EXACT_FLOATS:
        return f"as_whole({raw}, {1 - EXACT_FLOATS[kind]}, {EXACT_FLOATS[kind] - 1})::VARCHAR"
    if column.type == "id":
        return f"CASE WHEN strlen({raw}::VARCHAR) <= {MAX_RECORD_BYTES} THEN as_id({raw}) END"
    return f"as_text({raw})"


def _as_choice(text: str, column: Column) -> str:
    """A blank is the first choice. Most values are spelt as ours, and skip the slow cleaning."""
    meanings = {"": next(iter(column.choices))} | {
        spelling: choice for choice, others in column.choices.items() for spelling in [choice, *others]
    }
    cases = " ".join(f"WHEN '{spelling}' THEN '{choice}'" for spelling, choice in meanings.items())
    cleaned = f"CASE coalesce(lower(trim({text})), '') {cases} END"
    return f"CASE WHEN {text} IN {tuple(column.choices)} THEN {text} ELSE {cleaned} END"


def as_number(raw: str, kind: str, shape: Shape) -> str:
    """A comma is the decimal mark of a column that has one, in a file that commas do not divide."""
    if kind != "VARCHAR":
        return f"CASE WHEN isfinite(try_cast({raw} AS DOUBLE)) THEN try_cast({raw} AS DOUBLE) END"
    if shape.layout is None or shape.layout.delimiter == ",":
        return f"as_number({raw}, false)"
    sure = "" if shape.layout.delimiter == ";" else rf" AND NOT regexp_matches({raw}, '[1-9]\d*,\d{{3}}\b')"
    return f"as_number({raw}, (SELECT coalesce(bool_or(contains({raw}, ','){sure}), false) FROM raw))"


def is_unreadable(column: Column) -> str:
    name, raw = identifier(column.name), raw_name(column)
    needed = column.type == "choice" or (column.required and not column.blank)
    if column.type in ("text", "any"):
        return f"strlen({raw}::VARCHAR) > {MAX_RECORD_BYTES}" + f" OR {name} IS NULL" * needed
    return f"{name} IS NULL" + f" AND NOT is_gap({raw})" * (not needed)
