"""SQL that reads a column by its type in the schema and in the file. The rules are in sql/macros.sql."""

import re

from chirplab.core.limits import MAX_RECORD_BYTES, MAX_WEEKS
from chirplab.ingest.database import identifier
from chirplab.ingest.readers.schema import Column, words_of
from chirplab.ingest.readers.shape import Shape

EXACT_FLOATS = {"FLOAT": 2**24, "DOUBLE": 2**53}
WHOLE_NUMBERS = {"week": (1, MAX_WEEKS), "integer": (-(2**53), 2**53)}


def raw_name(column: Column) -> str:
    return identifier(f"raw_{column.name}")


def as_read(column: Column, shape: Shape, place: int | None) -> str:
    """The value as the schema wants it, or null. The times that a file has are in times.py."""
    raw, kind = raw_name(column), shape.type_at(place)
    if column.type == "choice":
        if place is None:
            return f"'{next(iter(column.choices))}'"
        return _as_choice(f"{raw}::VARCHAR", column, words_of(shape.header[place]))
    if column.type == "number":
        return as_number(raw, kind, shape)
    if column.type == "time":
        return "NULL::BIGINT"
    if column.type in WHOLE_NUMBERS:
        return "as_whole({}, {}, {})".format(as_number(raw, kind, shape), *WHOLE_NUMBERS[column.type])
    if place is None or kind.endswith(("INT", "INTEGER")):
        return f"{raw}::VARCHAR"
    if column.type == "id" and kind in EXACT_FLOATS:
        return f"as_whole({raw}, {1 - EXACT_FLOATS[kind]}, {EXACT_FLOATS[kind] - 1})::VARCHAR"
    if column.type == "id":
        gap = "" if column.required else f" AND NOT is_gap({raw})"
        return f"CASE WHEN strlen({raw}::VARCHAR) <= {MAX_RECORD_BYTES}{gap} THEN as_id({raw}) END"
    return f"as_text({raw})"


def _as_choice(text: str, column: Column, theirs: str) -> str:
    """A gap is the first choice. Most values are spelt as ours, and skip the slow cleaning."""
    default = next(iter(column.choices))
    meanings = {
        spelling: choice for choice, others in column.choices.items() for spelling in [choice, *others]
    }
    cases = " ".join(f"WHEN '{spelling}' THEN '{choice}'" for spelling, choice in meanings.items())
    otherwise = f"WHEN is_gap({text}) THEN '{default}'"
    if flagged := next((choice for choice, names in column.flags.items() if re.search(names, theirs)), None):
        no = next(choice for choice in column.choices if choice != flagged)
        otherwise += f" WHEN is_no({text}) THEN '{no}' WHEN is_yes({text}) THEN '{flagged}'"
        if flagged != default:  # it may hold the id or the record of the post that was reposted
            otherwise += rf" WHEN regexp_matches({text}, '^\{{|^[^-]*\d') THEN '{flagged}'"
    cleaned = f"CASE lower(trim({text})) {cases} ELSE CASE {otherwise} END END"
    return f"CASE WHEN {text} IN {tuple(column.choices)} THEN {text} ELSE {cleaned} END"


def as_number(raw: str, kind: str, shape: Shape) -> str:
    """In a file that commas do not divide, a comma is the decimal mark of a column that has one.

    Semicolons go with decimal commas, so there 1.200 is a decimal only beside such as 1.25.
    """
    if kind != "VARCHAR":
        return f"CASE WHEN isfinite(try_cast({raw} AS DOUBLE)) THEN try_cast({raw} AS DOUBLE) END"
    if shape.layout is None or shape.layout.delimiter == ",":
        return f"as_number({raw}, false)"
    if shape.layout.delimiter == ";":
        point = rf"contains({raw}, '.') AND NOT regexp_matches({raw}, '[1-9]\d*\.\d{{3}}\b')"
        decimal_comma = f"bool_or(contains({raw}, ',')) OR NOT bool_or({point})"
    else:
        decimal_comma = rf"bool_or(contains({raw}, ',') AND NOT regexp_matches({raw}, '[1-9]\d*,\d{{3}}\b'))"
    return f"as_number({raw}, (SELECT coalesce({decimal_comma}, false) FROM raw))"


def is_unreadable(column: Column, is_there: bool) -> str:
    name, raw = identifier(column.name), raw_name(column)
    needed = column.type == "choice" or (column.required and not column.blank) or (column.filled and is_there)
    if column.type in ("text", "any"):
        return f"strlen({raw}::VARCHAR) > {MAX_RECORD_BYTES}" + f" OR {name} IS NULL" * needed
    may_be_blank = column.blank_if or str(not needed)
    too_low = "" if column.at_least is None else f" OR {name} < {column.at_least}"
    return f"{name} IS NULL AND NOT ({may_be_blank} AND is_gap({raw})){too_low}"
