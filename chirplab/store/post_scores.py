"""Sets that were scored post by post. Their documents' scores always follow from the posts' scores."""

from collections.abc import Iterable, Mapping
from itertools import chain
from typing import Any

import numpy as np
import polars as pl

from chirplab.scoring.documents import MOMENTS, with_errors
from chirplab.store.embeddings import prune_embeddings
from chirplab.store.folder import StudyFolder
from chirplab.store.keyed import distinct, post_keys, pruned, stored_keys, stream_rows, without
from chirplab.store.manifest import POSTS, Manifest, ScoreSet
from chirplab.store.parquet import read_frame, write_frame, write_frames
from chirplab.store.scores import matching_set, put_scores
from chirplab.store.tables import stored_table

SCHEMA = pl.Schema({"key": pl.UInt64(), "score": pl.Int32(), "rationale": pl.String(), "note": pl.String()})
STEM = "post-scores"
ERROR_DIGITS = 6  # so that the order of a sum cannot change a set's fingerprint


def unscored_posts(
    folder: StudyFolder,
    trait: str,
    scorer: str,
    provenance: Mapping[str, Any],
    weeks: Iterable[int] | None = None,
    retry_missing: bool = False,
) -> np.ndarray:
    """The sorted keys of the posts that still need this scorer; all of them if its provenance changed."""
    manifest = folder.manifest()
    posts, held = post_keys(folder, manifest), matching_set(manifest, trait, scorer, provenance)
    if weeks is not None:
        chosen = stored_table(folder, manifest, "documents", ["week"])["week"].is_in(list(weeks))
        posts = posts.filter(chosen.gather(posts["document"]))
    done = pl.col("score").is_not_null() if retry_missing else None
    return without(distinct(posts["key"]), stored_keys(folder, _files(held), done))


def save_post_scores(
    folder: StudyFolder,
    trait: str,
    scorer: str,
    batches: Iterable[pl.DataFrame],
    provenance: Mapping[str, Any],
    details: Mapping[str, Any] | None = None,
) -> None:
    """As `save_scores`, for rows of `key`, `score`, `rationale` and `note`. The caller is the writer."""
    if (new := write_frames(folder, STEM, (rows.select(*SCHEMA).cast(SCHEMA) for rows in batches))) is None:
        return
    manifest = folder.manifest()
    file, held = new, _files(matching_set(manifest, trait, scorer, provenance))
    if held:
        added = np.sort(stored_keys(folder, [new]))
        others = np.sort(without(stored_keys(folder, held), added))
        rows = chain(stream_rows(folder, held, others), stream_rows(folder, [new], added))
        file = write_frames(folder, STEM, rows) or new
    _put(folder, manifest, post_keys(folder, manifest), trait, scorer, provenance, file, details or {})
    folder.commit(manifest)


def match_posts(folder: StudyFolder, manifest: Manifest) -> None:
    """After a load, drop all that was made from posts that have gone, and regroup the others' scores."""
    by_post = [held for held in manifest.score_sets if held.by_post]
    if not (by_post or manifest.embeddings):
        return
    posts = post_keys(folder, manifest)
    keys = distinct(posts["key"])
    prune_embeddings(folder, manifest, keys)
    for held in by_post:
        file = pruned(folder, held.further_files[POSTS], keys) or write_frame(folder, STEM, SCHEMA.to_frame())
        _put(folder, manifest, posts, held.trait, held.scorer, held.provenance, file, held.details)


def scored_posts(folder: StudyFolder, manifest: Manifest, scores: ScoreSet) -> pl.DataFrame:
    """`key`, `document` and `score` of each post that has a score, in the order of the documents."""
    rows = read_frame(folder, scores.further_files[POSTS], ["key", "score"]).drop_nulls()
    return post_keys(folder, manifest).join(rows, on="key", maintain_order="left")


def _files(held: ScoreSet | None) -> list[str]:
    return [held.further_files[POSTS]] if held else []


def _put(
    folder: StudyFolder,
    manifest: Manifest,
    posts: pl.DataFrame,
    trait: str,
    scorer: str,
    provenance: Mapping[str, Any],
    file: str,
    details: Mapping[str, Any],
) -> None:
    """A document has its row once all its posts have theirs.

    Its rationale is that of the post that lies furthest towards its own pole. Without any score, it has
    its first post's reason.
    """
    rows = read_frame(folder, file, ["key", "score"]).with_columns(done=True)
    posts = posts.join(rows, on="key", how="left", maintain_order="left")
    score = pl.col("score")
    documents = (
        posts.set_sorted("document")
        .group_by("document", maintain_order=True)
        .agg(
            *MOMENTS,
            done=pl.col("done").null_count() == 0,
            lowest=pl.col("key").get(score.arg_min().fill_null(0)),
            highest=pl.col("key").get(score.arg_max().fill_null(0)),
        )
        .filter("done")
    )
    documents = with_errors(documents).select(
        "document",
        score.round(),
        pl.col("std_error").round(ERROR_DIGITS),
        "n_posts",
        key=pl.when(score < 50).then("lowest").otherwise("highest"),
    )
    words = pl.concat([SCHEMA.to_frame(), *stream_rows(folder, [file], distinct(documents["key"]))])
    keys = stored_table(folder, manifest, "documents", ["agent", "week", "text_hash"])
    table = documents.join(words.drop("score"), on="key", maintain_order="left")
    table = table.hstack(keys[table["document"]])

    reasons = read_frame(folder, file, ["key", "note"], score.is_null())
    left_out = posts.filter(score.is_null()).join(reasons, on="key")["note"]
    details = {**details, "posts_left_out": count_reasons(left_out)}
    put_scores(folder, manifest, trait, scorer, [table], provenance, keys.height, {POSTS: file}, details)


def count_reasons(notes: pl.Series) -> dict[str, int]:
    """The commonest first. A server's own words, in brackets, stay in the note."""
    counts = notes.drop_nulls().str.replace(r" \(.*", "").alias("note").value_counts()
    return dict(counts.sort("count", "note", descending=[True, False]).rows())
