"""Simulated posts, put together from model-written phrases."""

from pathlib import Path

import numpy as np
import polars as pl

from chirplab.core.files import read_toml

PHRASES = Path(__file__).with_name("phrases.toml")
ALL_MASCULINE, ALL_FEMININE = 15, 85  # the scores at which a week's phrases are all of one style


def write_posts(
    scores: pl.DataFrame, rng: np.random.Generator, posts_per_week: int = 4, phrases_per_post: int = 4
) -> pl.DataFrame:
    """`agent`, `week` and `text`; a week's share of feminine phrases rises in line with its score."""
    phrases = read_toml(PHRASES)
    masculine, feminine = phrases["masculine"], phrases["feminine"]
    length = posts_per_week * phrases_per_post
    share = (scores["score"].to_numpy() - ALL_MASCULINE) / (ALL_FEMININE - ALL_MASCULINE)
    # Dealt to the posts in turn, so that each post is about as feminine as its week.
    turn = (np.arange(length).reshape(phrases_per_post, posts_per_week).T.ravel() + 0.5) / length
    unrepeated = [
        rng.permuted(np.tile(np.arange(len(style), dtype=np.uint8), (len(share), 1)), axis=1)[:, :length]
        for style in (masculine, feminine)
    ]
    chosen = np.where(turn < share[:, None], len(masculine) + unrepeated[1], unrepeated[0])
    chosen = rng.permuted(chosen.reshape(-1, phrases_per_post), axis=1)
    every_phrase = pl.Series([*masculine, *feminine])
    text = pl.concat_str([pl.lit(every_phrase.gather(column)) for column in chosen.T], separator=" ")
    return scores[np.repeat(np.arange(scores.height), posts_per_week)].select("agent", "week", text=text)
