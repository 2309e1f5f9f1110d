"""From what the user typed to files, and from a file to its format."""

import glob
import hashlib
from pathlib import Path

from chirplab.core.errors import InputError
from chirplab.core.files import PathLike
from chirplab.ingest.readers.text_files import compression, lines

FORMATS = {
    **dict.fromkeys([".parquet", ".pq", ".parq"], "parquet"),
    **dict.fromkeys([".jsonl", ".ndjson", ".json"], "json"),
    **dict.fromkeys([".csv", ".tsv", ".tab"], "csv"),
}
WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # a zip file, and Excel's older format
GZIP = b"\x1f\x8b"
NOT_DATA = {".md", ".crc", ".md5", ".sha256", ".pdf"}


def find_files(given: PathLike) -> list[Path]:
    """A file; or those in a folder or matching a pattern, less hidden and empty ones, notes and markers."""
    if given == "":  # an unset shell variable, which Path would take for the current folder
        raise InputError("A path is empty. Name a file, folder or pattern.")
    path = Path(given).expanduser()
    if path.is_file():
        return [_absolute(path)]
    matches = [path] if path.is_dir() else [Path(match) for match in glob.glob(str(path), recursive=True)]  # noqa: PTH207
    if not matches:
        raise InputError(f"There is no file or folder {given}. Check the path.")
    found = {_absolute(file) for match in matches for file in _data_files(match)}
    if not found:
        raise InputError(f"{given} holds no Parquet, CSV or JSON Lines files. Check the path.")
    return sorted(found)


def file_format(path: Path, encoding: str) -> str:
    """Parquet by its signature, otherwise the format that the name gives, or else the first line."""
    try:
        with path.open("rb") as file:
            signature = file.read(4)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    if signature == b"PAR1":
        return "parquet"
    if signature in WORKBOOKS and not compression(path):
        raise InputError(f"{path} is a workbook or a zip file. Save it as CSV, or unpack it.")
    if signature.startswith(GZIP) and not compression(path):
        raise InputError(f"{path} is compressed. Add .gz to its name.")
    name = Path(path.stem) if compression(path) else path
    if named := FORMATS.get(name.suffix.lower()):
        return named
    return "json" if next(lines(path, encoding), "").startswith("{") else "csv"


def stamp(path: Path) -> str:
    """Changes whenever the file, or any file in the folder, does. Empty if it is gone."""
    files = [file for file in (sorted(path.rglob("*")) if path.is_dir() else [path]) if file.is_file()]
    states = [(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in files]
    return hashlib.sha256(repr(states).encode()).hexdigest()[:24] if files else ""


def _absolute(file: Path) -> Path:
    """A link keeps its own name and folder, which give its format and partitions."""
    return file.parent.resolve() / file.name


def _data_files(path: Path) -> list[Path]:
    if path.is_dir():
        inside = [entry for entry in path.iterdir() if not entry.name.startswith((".", "_"))]
        return [file for entry in inside for file in _data_files(entry)]
    is_note = path.suffix.lower() in NOT_DATA or path.stem.lower() in ("readme", "license", "_success")
    is_empty = path.is_file() and not path.stat().st_size  # as Spark writes for a part with no rows
    return [] if is_note or is_empty else [path]
