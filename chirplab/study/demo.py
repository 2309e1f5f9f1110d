"""A small simulated platform taken through every step."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from chirplab.core.errors import InputError
from chirplab.core.files import PathLike
from chirplab.scoring.options import EMBEDDED
from chirplab.study.study import Study

if TYPE_CHECKING:
    import polars as pl

    from chirplab.simulation.output import Truth

DEFAULT_FOLDER = Path("chirplab-demo")
PLATFORM: dict[str, Any] = {
    "agents": 400,
    "weeks": 24,
    "ties": 4800,
    "selection": -0.4,
    "influence": 0.3,
    "posting": 0.7,
    "text": True,
}


def run_demo(path: PathLike = DEFAULT_FOLDER) -> Study:
    """Simulate posts and follows with planted effects, run a study, and print truth beside estimate."""
    from chirplab.core.results import Result
    from chirplab.simulation.simulate import simulate
    from chirplab.store.results import save_result

    study, platform = Study(path), simulate(**PLATFORM)

    def store_truth(table: "pl.DataFrame") -> None:
        save_result(study.folder, "truth", Result(table), study.folder.manifest().inputs("follows"))

    with study.folder.writing(create=True):
        if study.folder.exists and "truth" not in study.folder.manifest().results:
            raise InputError(
                f"{path} holds another study, which simulated data would spoil. Name a new folder."
            )
        print("Simulated a small platform. No real people or posts are in it.")
        if not study.folder.exists:
            print(study.load(posts=platform.post_log, follows=platform.follow_log))
            store_truth(platform.truth.tidy())  # also marks the study as the demo's
        print(study.score())
        print(study.analyze(scorer=EMBEDDED))
        comparison = _beside_estimates(platform.truth, study)
        store_truth(comparison)
        print(f"\n{'':36}Planted  Adjusted (95% interval)  Published")
        for effect, planted, adjusted, low, high, published, _ in comparison.iter_rows():
            print(
                f"{effect:36}{planted:7.2f}  {adjusted:5.2f} ({low:5.2f} to {high:5.2f})   {published:9.2f}"
            )
        print(f"\nReport: {study.report()}")
    return study


def _beside_estimates(truth: "Truth", study: Study) -> "pl.DataFrame":
    import polars as pl

    from chirplab.influence.estimate import estimate_influence

    selection = study.result("selection").tidy()
    # Influence was planted in score points, and the study's own table is in standard deviations.
    scores = study.scores(scorer=EMBEDDED)
    influence = estimate_influence(
        study.follows(), scores, None, ("adjusted", "ols"), standardize=False
    ).tidy()
    rows = []
    for effect, planted, table, term, published in (
        ("Selection, per SD of score gap", truth.selection, selection, "absdiff", "stergm"),
        ("Influence of followees (peer)", truth.peer, influence, "peer", "ols"),
        ("Return to one's own level (self)", truth.self, influence, "self", "ols"),
    ):
        ours, theirs = (
            table.filter(method=name, term=term).row(-1, named=True) for name in ("adjusted", published)
        )
        rows.append(
            (
                effect,
                planted,
                ours["estimate"],
                ours["ci_low"],
                ours["ci_high"],
                theirs["estimate"],
                ours["note"],
            )
        )
    numbers = dict.fromkeys(["planted", "adjusted", "ci_low", "ci_high", "published"], pl.Float64)
    return pl.DataFrame(rows, pl.Schema({"effect": pl.String} | numbers | {"note": pl.String}), orient="row")
