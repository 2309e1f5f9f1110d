"""`chirplab train`, which takes a study or a labelled file."""

import shlex
from pathlib import Path

from chirplab.core.errors import InputError
from chirplab.core.options import Named, fields_in
from chirplab.store.folder import StudyFolder
from chirplab.study.score.summary import ScoreEstimate
from chirplab.study.settings.train import DEFAULT_NAME, LabelTraining, Teaching
from chirplab.study.train.summary import TrainingSummary


def train_path(path: Path, named: Named) -> TrainingSummary | ScoreEstimate | str:
    if not path.exists():
        raise InputError(f"{path} does not exist. Name a study's folder, or a file of labelled texts.")
    kind, what = (Teaching, "a study") if path.is_dir() else (LabelTraining, "a labelled file")
    if others := sorted(named.keys() - fields_in(kind, named)):
        raise InputError(f"--{others[0].replace('_', '-')} does not apply to {what}. Leave it out.")
    if path.is_dir():
        from chirplab.study.train.teach import teach

        return teach(StudyFolder(path), named)
    from chirplab.study.train.labelled import train_scorer

    out = named.setdefault("out", f"{named.get('name') or DEFAULT_NAME}.toml")
    scorer = train_scorer(path, **named)
    return f"{scorer}\nSaved as {out}. Use it with: chirplab score STUDY --trait {shlex.quote(str(out))}"
