"""The query that reads files of one shape, with their values as they were written."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path

from chirplab.ingest.database import Database, literal_path
from chirplab.ingest.readers.delimited import MISSING
from chirplab.ingest.readers.input_file import InputFile
from chirplab.ingest.readers.shape import Shape

PARQUET = "read_parquet(getvariable('paths'), hive_partitioning = false, utf8_validation = 'replace')"
CSV = """read_csv(getvariable('paths'), columns = getvariable('columns'), hive_partitioning = false,
    compression = getvariable('compression'), auto_detect = false, header = false, skip = getvariable('skip'),
    delim = getvariable('delimiter'), quote = getvariable('quote'), escape = getvariable('quote'),
    nullstr = getvariable('missing'), allow_quoted_nulls = false, buffer_size = 4194304)"""
JSON = """read_json(getvariable('paths'), columns = getvariable('columns'), hive_partitioning = false,
    compression = getvariable('compression'), format = getvariable('json_format'), records = true,
    case_insensitive_keys = true)"""


def raw_rows(
    database: Database,
    files: Sequence[InputFile],
    staged: Sequence[Path],
    fields: Mapping[str, int | None],
    texts: Mapping[str, int | None],
) -> str:
    """A query for `part`, `row`, `fault`, `record`, and each name in `fields` from its place in the header.

    It reads the files' `staged` copies, if there are any. A list or record in one of `texts` is a fault.
    """
    shape = files[0].shape
    database.set(
        constants=[field.value for field in shape.fields],
        keys=[[json.dumps(key, ensure_ascii=False) for key in field.keys] for field in shape.fields],
    )
    values = "".join(f"{_as_written(shape, place)} AS {name}, " for name, place in fields.items())
    nested = "".join(
        f", CASE WHEN is_nested({_as_json(shape, place)}) THEN 'has a list or record as its {name}' END"
        for name, place in texts.items()
        if place is not None and shape.fields[place].type == "JSON"
    )
    part = "0" if len(files) == 1 else "file_index::INTEGER"  # a constant costs nothing to group by
    return f"""SELECT {values} part, row, coalesce(fault{nested}) AS fault, record
        FROM (SELECT {part} AS part, {_scan(database, files, staged)})"""


def _as_written(shape: Shape, place: int | None) -> str:
    """A field's value, from the scan's columns c0, c1, … and the variables `keys` and `constants`."""
    if place is None:
        return "NULL::VARCHAR"
    field = shape.fields[place]
    if field.column is None:
        return f"getvariable('constants')[{place + 1}]::VARCHAR"
    if field.type == "JSON":
        return f"json_text({_as_json(shape, place)})"
    value = f"c{field.column}"
    if field.type == "BLOB":
        return f"coalesce(try(decode({value})), try_cast({value} AS UUID)::VARCHAR, hex({value}))"
    return f"nullif({value}, 'nan')" if field.type in ("FLOAT", "DOUBLE") else value


def _as_json(shape: Shape, place: int) -> str:
    field = shape.fields[place]
    value = f"to_json(c{field.column})" if shape.format == "parquet" else f"c{field.column}"
    for depth in range(len(field.keys)):
        value = f"json_under({value}, getvariable('keys')[{place + 1}][{depth + 1}])"
    return value


def _scan(database: Database, files: Sequence[InputFile], staged: Sequence[Path]) -> str:
    """The end of a query that gives `row`, `fault`, `record` and the columns c0, c1, …"""
    shape, bind = files[0].shape, database.set
    bind(paths=[literal_path(path) for path in staged or [file.path for file in files]])
    if staged:
        return f"* FROM {PARQUET}"
    names = [f"c{place}" for place in range(len(shape.columns))]
    sound, renamed = "NULL::VARCHAR AS fault, NULL::VARCHAR AS record", f"file({', '.join(names)})"
    if shape.format == "parquet":
        return f"file_row_number + {files[0].first_row} AS row, {sound}, * FROM {PARQUET} {renamed}"
    bind(compression=shape.compression)
    if not shape.layout:
        bind(
            columns=dict.fromkeys(shape.columns, "JSON"),
            json_format="array" if shape.format == "array" else "newline_delimited",
        )
        return f"NULL::BIGINT AS row, {sound}, * FROM {JSON} {renamed}"
    # Many TSV files use no quoting, and there a quotation mark must not swallow the rows below it.
    quote, values = ("", "unquoted(COLUMNS(*)) AS '\\0'") if shape.layout.delimiter == "\t" else ('"', "*")
    bind(
        columns=dict.fromkeys(names, "VARCHAR"),
        skip=shape.layout.skip,
        delimiter=shape.layout.delimiter,
        quote=quote,
        missing=["", MISSING],
    )
    return f"NULL::BIGINT AS row, {sound}, {values} FROM {CSV}"
