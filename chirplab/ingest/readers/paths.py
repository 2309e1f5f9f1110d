"""From what the user typed to files, and from a file to its format."""

import glob
import hashlib
from codecs import BOM_UTF8
from pathlib import Path

from chirplab.core.compression import plain_suffix, unpacked
from chirplab.core.errors import InputError
from chirplab.core.files import PathLike

FORMATS = {
    **dict.fromkeys([".parquet", ".pq", ".parq"], "parquet"),
    **dict.fromkeys([".jsonl", ".ndjson", ".json"], "json"),
    **dict.fromkeys([".csv", ".tsv", ".tab"], "csv"),
}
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


def file_format(path: Path) -> tuple[str, str | None]:
    """The format by the name, or else by the first bytes; and the compression, if DuckDB can undo it."""
    with unpacked(path) as file, path.open("rb") as stored:
        start, signature = file.read(8), stored.read(8)
    if start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise InputError(f"{path} is a workbook or a zip file. Save it as CSV, or unpack it.")
    unnamed = "json" if start.removeprefix(BOM_UTF8).startswith(b"{") else "csv"
    kind = "parquet" if signature.startswith(b"PAR1") else FORMATS.get(plain_suffix(path), unnamed)
    # DuckDB has zstd too, but would not notice a file that is cut short.
    return kind, "uncompressed" if start == signature else "gzip" if signature[:2] == b"\x1f\x8b" else None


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
