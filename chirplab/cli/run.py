"""`chirplab run`."""

import sys
from pathlib import Path
from typing import Annotated

from chirplab.cli.flags import FLAGS
from chirplab.study.score.summary import BATCHES_PENDING
from chirplab.study.settings.run import RunOptions
from chirplab.study.study import Study

DEFAULTS = RunOptions()


def run(study: Path, /, *, options: Annotated[RunOptions, FLAGS] = DEFAULTS) -> None:
    """Load, score, analyze and report, repeating no finished work.

    Ready-made scores, or those named by --scorer, are used as they are.

    Parameters
    ----------
    study
        The study's folder, which is made if it is new.
    """
    if Study(study).run(**vars(options)) is None and not options.dry_run:
        sys.exit(BATCHES_PENDING)
