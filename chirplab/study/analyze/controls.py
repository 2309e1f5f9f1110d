"""Other traits of the study as controls in selection and influence."""

from collections.abc import Sequence

import polars as pl

from chirplab.core.errors import InputError
from chirplab.network.covariates import RESERVED_NAMES
from chirplab.store.folder import StudyFolder
from chirplab.store.manifest import Manifest, ScoreSet
from chirplab.store.scores import read_scores

KEYS = ["agent", "week"]


def control_sets(manifest: Manifest, analysed: ScoreSet, names: Sequence[str]) -> list[ScoreSet]:
    """The sets that `names` stand for. Those of the analysed trait are passed over, whoever scored them."""
    found = {
        held.name: held
        for held in (_named(manifest, analysed, name) for name in names if name != analysed.trait)
    }
    controls = [held for _, held in sorted(found.items()) if held.trait != analysed.trait]
    if len({held.trait for held in controls}) < len(controls):
        raise InputError("--control names two scorers of one trait. Choose one of them.")
    return controls


def refuse_own_control(manifest: Manifest, analysed: ScoreSet | None, names: Sequence[str]) -> None:
    """A remembered control just sits out its own analysis, but a call that names nothing else is a slip."""
    if analysed and names and not control_sets(manifest, analysed, names):
        raise InputError(
            f"{analysed.trait} cannot be its own control. Name the trait to analyse with --trait, "
            "and another one with --control."
        )


def _named(manifest: Manifest, analysed: ScoreSet, name: str) -> ScoreSet:
    """A trait's name serves if it has one scorer, or the same as the analysed set."""
    found = [held for held in manifest.score_sets if name in (held.trait, held.name)]
    found = [held for held in found if held.scorer == analysed.scorer] or found
    if len(found) == 1:
        return found[0]
    others = [held for held in found or manifest.score_sets if held.trait != analysed.trait]
    choices = "; ".join(f"--control {held.name!r}" for held in others)
    raise InputError(
        f"The study has {'several sets of' if found else 'no'} scores of {name!r} to control for. "
        + (f"Choose one: {choices}" if others else "Score or load another trait first")
        + "; or give --unset control."
    )


def control_table(folder: StudyFolder, controls: Sequence[ScoreSet]) -> pl.DataFrame:
    """`agent`, `week` and a column for each trait, under its own name unless a model has taken that."""
    columns = []
    for held in controls:
        name = "other_" * (held.trait in (*KEYS, "score", *RESERVED_NAMES)) + held.trait
        columns.append(
            read_scores(folder, held.trait, held.scorer).select(*KEYS, pl.col("score").alias(name))
        )
    return pl.concat(columns, how="align_full")
