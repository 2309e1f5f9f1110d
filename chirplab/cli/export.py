"""`chirplab export`."""

from pathlib import Path

from chirplab.study.study import Study


def export(
    study: Path,
    file: Path,
    /,
    *,
    week: int | None = None,
    trait: str | None = None,
    scorer: str | None = None,
) -> None:
    """Write a week's network for Gephi, with its agents' scores and attributes.

    Parameters
    ----------
    study
        The study's folder.
    file
        Where to write; ends in .gexf or .graphml.
    week
        By default the last.
    trait
        The trait whose scores to write, if the study has several.
    scorer
        The scorer whose scores to write, if the study has several.
    """
    print(f"Wrote {Study(study).export(file, week, trait, scorer)}")
