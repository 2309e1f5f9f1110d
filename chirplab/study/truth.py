"""The effects that were planted in the demo, stored beside their estimates."""

from collections.abc import Sequence

import polars as pl

from chirplab.core.results import Result
from chirplab.influence.estimate import estimate_influence
from chirplab.store import tables
from chirplab.store.folder import StudyFolder
from chirplab.store.results import read_result, save_result
from chirplab.store.scores import read_scores

EFFECTS = {
    "absdiff": "Selection, per SD of score gap",
    "peer": "Influence of followees (peer)",
    "self": "Return to one's own level (self)",
}
NUMBERS = dict.fromkeys(["planted", "adjusted", "ci_low", "ci_high", "published"], pl.Float64)
SCHEMA = pl.Schema({"effect": pl.String} | NUMBERS | {"note": pl.String})


def store_truth(folder: StudyFolder, table: pl.DataFrame) -> None:
    save_result(folder, "truth", Result(table), folder.manifest().inputs("follows"))


def set_beside_estimates(folder: StudyFolder, planted: Sequence[float]) -> pl.DataFrame:
    """Store and return the comparison. `planted` has a value for each of `EFFECTS`."""
    selection = read_result(folder, "selection")
    # Influence was planted in score points, and the study's own table is in standard deviations.
    scores = read_scores(folder, selection.settings["trait"], selection.settings["scorer"])
    influence = estimate_influence(
        tables.follows(folder), scores, None, ("adjusted", "ols"), standardize=False
    )
    rows = []
    for (term, effect), value in zip(EFFECTS.items(), planted, strict=True):
        result, published = (selection, "stergm") if term == "absdiff" else (influence, "ols")
        ours, theirs = (
            result.table.filter(method=name, term=term).row(-1, named=True)
            for name in ("adjusted", published)
        )
        rows.append(
            (
                effect,
                value,
                ours["estimate"],
                ours["ci_low"],
                ours["ci_high"],
                theirs["estimate"],
                ours["note"],
            )
        )
    store_truth(folder, table := pl.DataFrame(rows, SCHEMA, orient="row"))
    return table
