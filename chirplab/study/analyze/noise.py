"""What a study knows of its scores' noise, in the form that the adjusted estimators take."""

import numpy as np
import polars as pl

from chirplab.core.results import Result
from chirplab.store.folder import StudyFolder
from chirplab.store.manifest import SUPPLIED, ScoreSet
from chirplab.store.scores import read_scores
from chirplab.store.tables import document_keys

KEYS = ["agent", "week"]
INTERVAL_WIDTH = 3.92  # of a 95% interval, in standard errors
EXTRAPOLATION_ERROR = 0.25  # of the noise that is inferred for documents unlike those that were split


def weekly_scores(folder: StudyFolder, score_set: ScoreSet) -> pl.DataFrame:
    """The scores as the estimators take them. Those of the study's own documents get their `n_posts`."""
    scores = read_scores(folder, score_set.trait, score_set.scorer).drop("rationale", "note", "text_hash")
    if score_set.scorer == SUPPLIED or "n_posts" in scores.columns:
        return scores
    return scores.join(document_keys(folder).select(*KEYS, "n_posts"), KEYS, "left", maintain_order="left")


def measured_reliability(split_half: Result, scores: pl.DataFrame) -> dict[str, float]:
    """The `reliability` of all the scores, and its `reliability_error`; nothing if it was not measured.

    Only documents with several posts can be split. The others are noisier, by the inverse of their posts.
    """
    noise = split_half.table.row(by_predicate=pl.col("measure") == "noise_variance", named=True)
    scored = scores.drop_nulls("score")
    total = float(scored["score"].to_numpy().var())
    split = scored.join(split_half.details["halves"], KEYS, "semi")["n_posts"].to_numpy()
    if noise["value"] is None or not total or not (split := split[split > 1]).size:
        return {}
    in_halves = (1 / np.floor(split / 2) + 1 / np.ceil(split / 2)) / 4
    scale = np.mean(1 / scored["n_posts"].to_numpy()) / in_halves.mean()
    error = np.hypot(
        scale * (noise["ci_high"] - noise["ci_low"]) / INTERVAL_WIDTH,
        (scale - 1) * noise["value"] * EXTRAPOLATION_ERROR,
    )
    return {
        "reliability": round(float(np.clip(1 - scale * noise["value"] / total, 0.01, 1)), 4),
        "reliability_error": round(float(min(error / total, 1)), 4),
    }
