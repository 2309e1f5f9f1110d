"""Simulated posts, put together from model-written phrases."""

from pathlib import Path

import numpy as np
import polars as pl

from chirplab.core.files import read_toml

PHRASES = Path(__file__).with_name("phrases.toml")
ALL_MASCULINE, ALL_FEMININE = 15, 85  # the scores at which a week's phrases are all of one style


def write_posts(
    scores: pl.DataFrame, rng: np.random.Generator, posts_per_week: int = 4, phrases_per_post: int = 6
) -> pl.DataFrame:
    """`agent`, `week` and `text`; a post's share of feminine phrases rises in line with its week's score."""
    phrases = read_toml(PHRASES)
    masculine, feminine = phrases["masculine"], phrases["feminine"]
    posts = scores[np.repeat(np.arange(scores.height), posts_per_week)]
    share = (posts["score"].to_numpy() - ALL_MASCULINE) / (ALL_FEMININE - ALL_MASCULINE)
    # Each post is rounded to whole phrases on its own, as a document's standard error assumes.
    turn = (np.arange(phrases_per_post) + rng.random((len(share), 1))) / phrases_per_post
    unrepeated = [
        rng.permuted(np.tile(np.arange(len(style), dtype=np.uint8), (len(share), 1)), axis=1)[
            :, :phrases_per_post
        ]
        for style in (masculine, feminine)
    ]
    chosen = rng.permuted(
        np.where(turn < share[:, None], len(masculine) + unrepeated[1], unrepeated[0]), axis=1
    )
    every_phrase = pl.Series([*masculine, *feminine])
    text = pl.concat_str([pl.lit(every_phrase.gather(column)) for column in chosen.T], separator=" ")
    return posts.select("agent", "week", text=text)
