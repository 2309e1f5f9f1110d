"""Reliability and the topic check, from what a study stores. Neither runs a model."""

from dataclasses import replace

import numpy as np
import polars as pl

from chirplab.core.executor import Executor
from chirplab.core.results import Result
from chirplab.homophily.topics import measure_topics
from chirplab.scoring.documents import KEYS
from chirplab.scoring.embedded.embeddings import RANDOM_DIRECTIONS, embedding_kind, random_directions
from chirplab.scoring.options import EMBEDDED
from chirplab.scoring.validation.reliability import sampled_reliability
from chirplab.store import tables
from chirplab.store.embeddings import stream_stored_embeddings
from chirplab.store.folder import StudyFolder
from chirplab.store.keyed import distinct
from chirplab.store.manifest import ScoreSet
from chirplab.store.post_scores import scored_posts
from chirplab.store.scores import read_scores


def obstacle_to(check: str, scores: ScoreSet | None) -> str | None:
    """Why "reliability" or "topics" cannot be worked out from these scores, if it cannot."""
    if scores and scores.by_post and check == "reliability":
        return None
    if scores is None or scores.scorer != EMBEDDED:
        return "it needs the embedded scorer's scores"
    if check == "reliability":
        return "these scores are of whole documents; run `chirplab score` to score their posts"
    if "fast" in scores.provenance:
        return "it needs every post's embedding; run `chirplab score --unset fast`"
    return None


def stored_reliability(
    folder: StudyFolder, scores: ScoreSet, seed: int, sample: int, executor: Executor | None = None
) -> Result:
    """Split-half reliability, with each half the mean of its posts' stored scores."""
    manifest = folder.manifest()
    posts = scored_posts(folder, manifest, scores).drop("key")
    documents = tables.stored_table(folder, manifest, "documents", KEYS).with_row_index("document")
    counted = read_scores(folder, scores.trait, scores.scorer).drop_nulls("score")
    keys = documents.join(counted.select(*KEYS, pl.col("^n_posts$")), on=KEYS)

    def with_posts(chosen: pl.DataFrame) -> pl.DataFrame:
        wanted = posts.filter(pl.col("document").is_in(chosen["document"].implode()))
        return chosen.join(wanted.group_by("document").agg(posts="score"), on="document")

    settings = {"trait": scores.trait, "scorer": scores.scorer}
    keys = keys if keys.height else keys.with_columns(n_posts=0)
    return sampled_reliability(keys, with_posts, lambda halves: halves.list.mean(), settings, sample, seed)


def stored_topics(folder: StudyFolder, scores: ScoreSet, executor: Executor | None = None) -> Result:
    """The topic check. Scores of whole documents, from format 1, hold their own directions."""
    rows = read_scores(folder, scores.trait, scores.scorer, directions=not scores.by_post)
    if scores.by_post:
        rows = rows.select(*KEYS, "score").join(_directions(folder, scores), on=KEYS, maintain_order="left")
    result = measure_topics(
        tables.follows(folder), rows, directed=folder.manifest().ties.directed, executor=executor
    )
    return replace(
        result,
        settings={"trait": scores.trait, "scorer": scores.scorer, **result.settings},
        dropped={"documents not yet scored": scores.unscored, **result.dropped},
    )


def _directions(folder: StudyFolder, scores: ScoreSet) -> pl.DataFrame:
    """For each document, the mean of its scored posts' places on the random directions."""
    manifest = folder.manifest()
    posts = scored_posts(folder, manifest, scores).sort("key")
    keys, document = posts["key"].to_numpy(), posts["document"].to_numpy()
    documents = tables.stored_table(folder, manifest, "documents", KEYS)
    sums = np.zeros((documents.height, RANDOM_DIRECTIONS))
    kind = embedding_kind(scores.provenance["model"])
    for embedded in stream_stored_embeddings(folder, kind, distinct(posts["key"])):
        # One text may be several posts.
        wanted = embedded["key"].to_numpy()
        first, end = pl.Series(keys.searchsorted(wanted)), pl.Series(keys.searchsorted(wanted, "right"))
        uses = pl.select(post=pl.int_ranges(first, end)).with_row_index("text").explode("post")
        np.add.at(sums, document[uses["post"]], random_directions(embedded)[uses["text"]])
    means = sums / np.bincount(document, minlength=len(sums)).clip(1)[:, None]
    return documents.with_columns(directions=pl.Series(means.astype(np.float32)).cast(pl.List(pl.Float32)))
