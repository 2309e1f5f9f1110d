"""A small simulated platform taken through every step."""

from pathlib import Path
from typing import Any

from chirplab.core.errors import InputError
from chirplab.core.files import PathLike
from chirplab.scoring.options import EMBEDDED
from chirplab.study.study import Study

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
    """Simulate posts and follows with planted effects, run a study, and print truth beside estimate.

    Parameters
    ----------
    path
        The folder to make.

    Examples
    --------
    >>> import chirplab
    >>> study = chirplab.run_demo("demo")  # doctest: +ELLIPSIS
    Simulated a small platform...
    >>> study.result("truth").tidy()["planted"].to_list()
    [-0.4, 0.3, -0.7]

    References
    ----------
    The manual's page on the simulator, docs/simulation.md.
    """
    from chirplab.simulation.simulate import simulate
    from chirplab.study.truth import set_beside_estimates, store_truth

    study, platform = Study(path), simulate(**PLATFORM)
    with study.folder.writing(create=True):
        if study.folder.exists and "truth" not in study.folder.manifest().results:
            raise InputError(
                f"{path} holds another study, which simulated data would spoil. Name a new folder."
            )
        print("Simulated a small platform. No real people or posts are in it.")
        if not study.folder.exists:
            print(study.load(posts=platform.post_log, follows=platform.follow_log))
            store_truth(study.folder, platform.truth.tidy())  # also marks the study as the demo's
        print(study.score())
        print(study.analyze(scorer=EMBEDDED))
        truth = platform.truth
        comparison = set_beside_estimates(study.folder, [truth.selection, truth.peer, truth.self])
        print(f"\n{'':36}Planted  Adjusted (95% interval)  Published")
        for effect, planted, adjusted, low, high, published, _ in comparison.iter_rows():
            print(
                f"{effect:36}{planted:7.2f}  {adjusted:5.2f} ({low:5.2f} to {high:5.2f})   {published:9.2f}"
            )
        print(f"\nReport: {study.report()}")
    return study
