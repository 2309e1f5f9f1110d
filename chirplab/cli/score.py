"""chirplab score"""

import sys
from pathlib import Path
from typing import Annotated

from chirplab.cli.flags import FLAGS
from chirplab.study.score.summary import BATCHES_PENDING
from chirplab.study.settings.score import ScoreOptions
from chirplab.study.study import Study

DEFAULTS = ScoreOptions()


def score(study: Path, /, *, options: Annotated[ScoreOptions, FLAGS] = DEFAULTS) -> None:
    """Score each agent's weekly writing, with the embedded scorer or the LLM named by --model.

    Only new or changed documents are scored. A score describes the style of a text, never anyone's gender.

    Parameters
    ----------
    study
        The study's folder.
    """
    summary = Study(study).score(**vars(options))
    print(summary)
    if not summary.finished:
        sys.exit(BATCHES_PENDING)
