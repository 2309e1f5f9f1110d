"""Where a comparison goes. It replaces nothing but its own earlier, unedited files."""

import hashlib
import json
from itertools import count
from pathlib import Path

from chirplab.core.errors import InputError
from chirplab.core.files import PathLike, write_together
from chirplab.store.published import EXPORTS, PAGE

DEFAULT_FOLDER = "comparison"
RECORD = "comparison.json"  # a digest of the studies' places, and one of each file written


def choose_folder(out: PathLike | None, studies: list[str]) -> Path:
    if out is None:
        numbered = (Path(DEFAULT_FOLDER + f"-{number}" * (number > 1)) for number in count(1))
        return next(home for home in numbered if _is_free(home, studies))
    if not _is_free(home := Path(out).expanduser(), studies):
        raise InputError(
            f"{home} holds something other than an unedited comparison of these studies. "
            "Name a new or empty folder."
        )
    return home


def write_comparison(home: Path, studies: list[str], files: dict[str, bytes]) -> None:
    placed = {name if name == PAGE else f"{EXPORTS}/{name}": content for name, content in files.items()}
    earlier = _contents(home).keys() - placed.keys()
    placed[RECORD] = _record(studies, placed)
    write_together({home / name: content for name, content in placed.items()})
    for name in earlier:
        (home / name).unlink()


def _is_free(home: Path, studies: list[str]) -> bool:
    if not home.is_dir():
        return not (home.exists() or home.is_symlink())
    if not (home / RECORD).is_file():
        return not any(home.iterdir())
    return (home / RECORD).read_bytes() == _record(studies, _contents(home))


def _contents(home: Path) -> dict[str, bytes]:
    """The files where a comparison has its own, but for hidden ones, which a file browser may leave."""
    found = [home / PAGE, *home.glob(f"{EXPORTS}/[!.]*")]
    return {file.relative_to(home).as_posix(): file.read_bytes() for file in found if file.is_file()}


def _record(studies: list[str], files: dict[str, bytes]) -> bytes:
    digested = files | {"studies": json.dumps(studies).encode()}
    digests = {name: hashlib.sha256(content).hexdigest() for name, content in digested.items()}
    return json.dumps(digests, indent=0, sort_keys=True).encode()
