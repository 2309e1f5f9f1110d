"""Sets of scores, one for each trait and scorer. A stored score always belongs to the current text."""

import json
from collections.abc import Iterable, Mapping
from itertools import chain
from typing import Any

import polars as pl

from chirplab.scoring.documents import KEYS
from chirplab.store.folder import StudyFolder
from chirplab.store.manifest import POSTS, SUPPLIED, Manifest, ScoreSet
from chirplab.store.parquet import fingerprint, read_frame, stream_frames, write_frame, write_frames
from chirplab.store.tables import stored_table

SCHEMA = pl.Schema(
    {
        "agent": pl.String(),
        "week": pl.Int32(),
        "score": pl.Float64(),
        "rationale": pl.String(),
        "note": pl.String(),
        "text_hash": pl.String(),
        "std_error": pl.Float64(),
        "n_posts": pl.Int32(),
        "directions": pl.List(pl.Float32),
    }
)
NOISE = ("std_error", "n_posts")


def read_scores(
    folder: StudyFolder, trait: str | None = None, scorer: str | None = None, directions: bool = False
) -> pl.DataFrame:
    """The only set that matches: `agent`, `week`, `score`, `rationale`, `note`, `text_hash`.

    `std_error` and `n_posts` follow where they are known. `directions` adds what format 1 kept of each
    document's embedding, for the topic check.
    """

    def read(manifest: Manifest) -> pl.DataFrame:
        chosen = manifest.pick_scores(trait, scorer)
        rows = conform(read_frame(folder, chosen.file)).sort("week", "agent")
        unknown = [name for name in NOISE if not rows[name].count()]
        return rows.drop(*unknown, *([] if directions else ["directions"]))

    return folder.read(read)


def unscored_documents(
    folder: StudyFolder,
    trait: str,
    scorer: str,
    provenance: Mapping[str, Any],
    weeks: Iterable[int] | None = None,
    retry_missing: bool = False,
) -> pl.DataFrame:
    """`agent` and `week` of the documents that still need this scorer; all if its provenance changed."""

    def read(manifest: Manifest) -> pl.DataFrame:
        chosen = None if weeks is None else pl.col("week").is_in(list(weeks))
        documents = stored_table(folder, manifest, "documents", KEYS, chosen)
        if (held := matching_set(manifest, trait, scorer, provenance)) is None:
            return documents
        done = read_frame(folder, held.file, KEYS, pl.col("score").is_not_null() if retry_missing else None)
        return documents.join(done, on=KEYS, how="anti", maintain_order="left")

    return folder.read(read)


def save_scores(
    folder: StudyFolder,
    trait: str,
    scorer: str,
    batches: Iterable[pl.DataFrame],
    provenance: Mapping[str, Any],
) -> ScoreSet | None:
    """Top up a set, in flat memory, with rows of `agent`, `week`, `text_hash`, `score` and more of `SCHEMA`.

    `provenance` is plain JSON: all that decides a score, and nothing else. If it differs from the
    set's, the earlier rows go, so that a set never mixes two ways of scoring. Without rows, nothing changes.
    """
    with folder.writing():
        manifest, version = folder.manifest(), pl.struct(*KEYS, "text_hash").hash()
        stored = stream_frames(folder, manifest.tables["documents"].file, [*KEYS, "text_hash"])
        versions = pl.concat(batch.select(version) for batch in stored).to_series().implode()
        current = (conform(rows).filter(version.is_in(versions)) for rows in batches)
        if (new := write_frames(folder, "scores", current)) is None:
            return matching_set(manifest, trait, scorer, provenance)
        added = read_frame(folder, new, KEYS)
        held = matching_set(manifest, trait, scorer, provenance)
        earlier = stream_frames(folder, held.file) if held else ()
        rows = chain((old.join(added, on=KEYS, how="anti") for old in earlier), stream_frames(folder, new))
        saved = put_scores(
            folder, manifest, trait, scorer, rows, provenance, manifest.tables["documents"].rows
        )
        folder.commit(manifest)
    return saved


def match_documents(folder: StudyFolder, manifest: Manifest) -> None:
    """After a load, keep the scores of whole documents that are unchanged, and no others."""
    documents = stored_table(folder, manifest, "documents", ["agent", "week", "text_hash"])
    for held in [held for held in manifest.score_sets if held.scorer != SUPPLIED and not held.by_post]:
        # Matching on the text keeps scores when a new --start only renumbers the weeks.
        earlier = read_frame(folder, held.file).rename({"week": "was_week"})
        rows = (
            documents.join(earlier, on=["agent", "text_hash"])
            .sort(pl.col("week") != pl.col("was_week"), "was_week")
            .unique(["agent", "week"], keep="first")
        )
        put_scores(folder, manifest, held.trait, held.scorer, [rows], held.provenance, documents.height)


def put_scores(
    folder: StudyFolder,
    manifest: Manifest,
    trait: str,
    scorer: str,
    batches: Iterable[pl.DataFrame],
    provenance: Mapping[str, Any],
    documents: int = 0,
    further_files: Mapping[str, str] | None = None,
    details: Mapping[str, Any] | None = None,
) -> ScoreSet:
    """Write a whole set, out of so many `documents`, and enter it in `manifest`, which the caller commits."""
    file = write_frames(folder, "scores", map(conform, batches)) or write_frame(
        folder, "scores", SCHEMA.to_frame()
    )
    rows = read_frame(folder, file, [*KEYS, "score", *NOISE]).sort("week", "agent")
    missing = rows["score"].null_count()
    noise = [name for name in NOISE if rows[name].count()]
    digest = fingerprint(rows.select("agent", "week", "score", *noise))
    if scorer == SUPPLIED and further_files:  # posts' scores can change and leave their weekly means alone
        digest += fingerprint(read_frame(folder, further_files[POSTS]))
    saved = ScoreSet(
        trait=trait,
        scorer=scorer,
        provenance=_as_stored(provenance),
        file=file,
        fingerprint=digest,
        scored=rows.height - missing,
        missing=missing,
        unscored=max(documents - rows.height, 0),
        further_files=dict(further_files or {}),
        details=dict(details or {}),
    )
    others = [held for held in manifest.score_sets if (held.trait, held.scorer) != (trait, scorer)]
    manifest.score_sets = sorted([*others, saved], key=lambda held: held.name)
    return saved


def conform(rows: pl.DataFrame) -> pl.DataFrame:
    """Give rows the stored columns and types."""
    return rows.select(
        (pl.col(name) if name in rows.columns else pl.lit(None)).cast(kind).alias(name)
        for name, kind in SCHEMA.items()
    )


def matching_set(
    manifest: Manifest, trait: str, scorer: str, provenance: Mapping[str, Any]
) -> ScoreSet | None:
    """The stored set, if it was scored in just this way."""
    held = manifest.find_scores(trait, scorer)
    return held if held and held.provenance == _as_stored(provenance) else None


def _as_stored(provenance: Mapping[str, Any]) -> dict[str, Any]:
    return json.loads(json.dumps(dict(provenance)))
