"""A study's single posts, with their scores."""

import polars as pl

from chirplab.store.folder import StudyFolder
from chirplab.store.keyed import KEY
from chirplab.store.manifest import POSTS, Manifest
from chirplab.store.parquet import read_frame
from chirplab.store.tables import stored_table

SHOWN = ("post_id", "agent", "time", "parent_id", "text")


def read_posts(
    folder: StudyFolder, trait: str | None = None, scorer: str | None = None, text: bool = True
) -> pl.DataFrame:
    """The posts in time order, with `score` if the chosen set, by default the main one, scores posts."""
    shown = [name for name in SHOWN if text or name != "text"]

    def read(manifest: Manifest) -> pl.DataFrame:
        posts = stored_table(folder, manifest, "posts", [*shown, "text_hash", "language"]).sort(
            "time", maintain_order=True
        )
        scoring_posts = [held for held in manifest.score_sets if POSTS in held.further_files]
        if not (trait or scorer or scoring_posts):
            return posts.select(shown)
        usual = scoring_posts[0].name if len(scoring_posts) == 1 else manifest.main
        chosen = manifest.pick_scores(trait, scorer, prefer=usual)
        if POSTS not in chosen.further_files:
            return posts.select(shown)
        if not chosen.by_post:
            scores = read_frame(folder, chosen.further_files[POSTS], ["post_id", "score"])
            return posts.join(scores, on="post_id", how="left", maintain_order="left").select(*shown, "score")
        scores = read_frame(folder, chosen.further_files[POSTS], ["key", "score", "note"])
        posts = posts.select(*shown, KEY).join(scores, on="key", how="left", maintain_order="left")
        noted = ["note"] if posts["note"].count() else []
        return posts.select(*shown, pl.col("score").cast(pl.Float64), *noted)

    return folder.read(read)
