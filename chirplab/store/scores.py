"""Sets of scores, one for each trait and scorer. A stored score always belongs to the current text."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

import polars as pl

from chirplab.store.folder import StudyFolder
from chirplab.store.manifest import SUPPLIED, Manifest, ScoreSet
from chirplab.store.parquet import fingerprint, read_frame, write_frame
from chirplab.store.tables import DOCUMENT_KEYS, document_keys, stored_table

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

    `std_error` and `n_posts` follow where they are known. `directions` adds the embedded scorer's summary of
    each document, for the topic check.
    """

    def read(manifest: Manifest) -> pl.DataFrame:
        chosen = manifest.pick_scores(trait, scorer)
        rows = conform(read_frame(folder, chosen.file))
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
    """The keys of the documents that still need this scorer; all of them if its provenance changed."""
    held = folder.read(lambda manifest: _held_rows(folder, manifest, trait, scorer, provenance))
    done = held.drop_nulls("score") if retry_missing else held
    return document_keys(folder, weeks).join(done, on=["agent", "week"], how="anti", maintain_order="left")


def save_scores(
    folder: StudyFolder, trait: str, scorer: str, rows: pl.DataFrame, provenance: Mapping[str, Any]
) -> ScoreSet:
    """Top up a set with `rows`: `agent`, `week`, `text_hash`, `score`, and perhaps `rationale` and `note`.

    `provenance` is plain JSON: all that decides a score, and nothing else. If it differs from the
    set's, the earlier rows go, so that a set never mixes two ways of scoring.
    """
    with folder.writing():
        manifest = folder.manifest()
        held = _held_rows(folder, manifest, trait, scorer, provenance)
        documents = stored_table(folder, manifest, "documents", DOCUMENT_KEYS)
        current = pl.concat([held, conform(rows)])
        hashes = current.select("agent", "week").join(
            documents, on=["agent", "week"], how="left", maintain_order="left"
        )
        current = current.filter(pl.col("text_hash") == hashes["text_hash"])
        current = current.filter(pl.struct("agent", "week").is_last_distinct())
        saved = put_scores(
            folder, manifest, trait, scorer, current, provenance, documents.height - current.height
        )
        folder.commit(manifest)
    return saved


def match_documents(folder: StudyFolder, manifest: Manifest) -> None:
    """After a load, keep the scores of unchanged documents and no others."""
    documents = stored_table(folder, manifest, "documents", ["agent", "week", "text_hash"])
    for held in [held for held in manifest.score_sets if held.scorer != SUPPLIED]:
        # Matching on the text keeps scores when a new --start only renumbers the weeks.
        earlier = read_frame(folder, held.file).rename({"week": "was_week"})
        rows = (
            documents.join(earlier, on=["agent", "text_hash"])
            .sort(pl.col("week") != pl.col("was_week"), "was_week")
            .unique(["agent", "week"], keep="first")
        )
        unscored = documents.height - rows.height
        put_scores(folder, manifest, held.trait, held.scorer, conform(rows), held.provenance, unscored)


def put_scores(
    folder: StudyFolder,
    manifest: Manifest,
    trait: str,
    scorer: str,
    rows: pl.DataFrame,
    provenance: Mapping[str, Any],
    unscored: int = 0,
    further_files: Mapping[str, str] | None = None,
) -> ScoreSet:
    """Write a whole set and enter it in `manifest`, which the caller commits."""
    rows = rows.sort("week", "agent")
    missing = rows["score"].null_count()
    noise = [name for name in NOISE if rows[name].count()]
    saved = ScoreSet(
        trait=trait,
        scorer=scorer,
        provenance=_as_stored(provenance),
        file=write_frame(folder, "scores", rows),
        fingerprint=fingerprint(rows.select("agent", "week", "score", *noise)),
        scored=rows.height - missing,
        missing=missing,
        unscored=unscored,
        further_files=dict(further_files or {}),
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


def _held_rows(
    folder: StudyFolder, manifest: Manifest, trait: str, scorer: str, provenance: Mapping[str, Any]
) -> pl.DataFrame:
    held = manifest.find_scores(trait, scorer)
    if held is None or held.provenance != _as_stored(provenance):
        return SCHEMA.to_frame()
    return conform(read_frame(folder, held.file))


def _as_stored(provenance: Mapping[str, Any]) -> dict[str, Any]:
    return json.loads(json.dumps(dict(provenance)))
