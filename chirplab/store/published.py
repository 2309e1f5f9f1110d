"""The files that users open: each analysis's results/, report.html and exports/, copied from the store."""

import json
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from chirplab.core.files import atomic_write, file_stems
from chirplab.store.manifest import Analysis, Manifest

PAGE, EXPORTS, RESULTS, TRAITS = "report.html", "exports", "results", "traits"
EXPORT_LIST = "files.json"  # in exports/, so that the user's own files there are left alone


def homes(study: Path, manifest: Manifest) -> dict[str, Path]:
    """Each analysis's folder: the study's own for the main one, and one in traits/ for each other."""
    stems = file_stems(manifest.analyses)
    return {key: study if key == manifest.main else study / TRAITS / stems[key] for key in manifest.analyses}


def withdraw(study: Path, before: Manifest, after: Manifest) -> None:
    """Remove what `before` shows and `after` does not. Done first, so a crash leaves nothing stale."""
    staying = homes(study, after)
    for key, home in homes(study, before).items():
        old, new = before.analyses[key], after.analyses[key] if staying.get(key) == home else Analysis()
        for name in [
            *old.outdated,
            *(name for name, _ in old.result_files().items() - new.result_files().items()),
        ]:
            (home / RESULTS / f"{name}.parquet").unlink(missing_ok=True)
        if not new.report:
            for file in [home / PAGE, *_exports(home), home / EXPORTS / EXPORT_LIST]:
                file.unlink(missing_ok=True)
        for folder in (home / RESULTS, home / EXPORTS, *([] if home == study else [home, home.parent])):
            with suppress(OSError):  # it still holds something
                folder.rmdir()


def publish(study: Path, store: Path, manifest: Manifest) -> None:
    for key, home in homes(study, manifest).items():
        analysis = manifest.analyses[key]
        for name, file in analysis.result_files().items():
            with suppress(FileNotFoundError):  # `analyze` makes a lost result again
                _update(home / RESULTS / f"{name}.parquet", (store / file).read_bytes())
        if (
            analysis.report
            and analysis.report.file
            and (files := stored_report(store / analysis.report.file))
        ):
            write_report(home, files)


def stored_report(file: Path) -> dict[str, bytes]:
    """A report's files; none if it is lost or damaged, since `report` makes it again."""
    with suppress(FileNotFoundError, zipfile.BadZipFile), zipfile.ZipFile(file) as archive:
        return {name: archive.read(name) for name in archive.namelist()}
    return {}


def write_report(home: Path, files: dict[str, bytes]) -> None:
    """Write the page and its exports, and remove what an earlier page exported and this one does not."""
    exports = {Path(name).name: content for name, content in files.items() if name != PAGE}
    for file in _exports(home):
        if file.name not in exports:
            file.unlink(missing_ok=True)
    _update(home / EXPORTS / EXPORT_LIST, json.dumps(sorted(exports), indent=0).encode())
    for name, content in exports.items():
        _update(home / EXPORTS / name, content)
    _update(home / PAGE, files[PAGE])


def _update(path: Path, content: bytes) -> None:
    if not (path.exists() and path.read_bytes() == content):
        with atomic_write(path) as scratch:
            scratch.write_bytes(content)


def _exports(home: Path) -> Iterator[Path]:
    if (listing := home / EXPORTS / EXPORT_LIST).exists():
        yield from (home / EXPORTS / Path(name).name for name in json.loads(listing.read_bytes()))
