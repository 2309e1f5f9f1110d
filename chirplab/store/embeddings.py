"""The posts' embeddings, which every trait shares. They are kept in parts, and never all in memory."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from chirplab.store.folder import StudyFolder
from chirplab.store.keyed import pruned, stored_keys, stream_rows, without
from chirplab.store.manifest import Manifest
from chirplab.store.parquet import write_frames


def lacking_embeddings(folder: StudyFolder, kind: str, keys: np.ndarray) -> np.ndarray:
    """Those of `keys` that have no embedding of this `kind`: by this encoder, in this way."""
    return without(keys, stored_keys(folder, folder.manifest().embeddings.get(kind, [])))


def stream_stored_embeddings(folder: StudyFolder, kind: str, keys: np.ndarray) -> Iterator[pl.DataFrame]:
    return stream_rows(folder, folder.manifest().embeddings.get(kind, []), keys)


def add_embeddings(folder: StudyFolder, kind: str, batches: list[pl.DataFrame]) -> None:
    """Commit one further part."""
    if batches and (file := write_frames(folder, "embeddings", [pl.concat(batches, rechunk=True)])):
        manifest = folder.manifest()
        manifest.embeddings.setdefault(kind, []).append(file)
        folder.commit(manifest)


def prune_embeddings(folder: StudyFolder, manifest: Manifest, keys: np.ndarray) -> None:
    """An embedding gives its text away, so it goes when its post does."""
    manifest.embeddings = {
        kind: [kept for file in files if (kept := pruned(folder, file, keys))]
        for kind, files in manifest.embeddings.items()
    }
