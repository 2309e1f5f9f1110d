"""`chirplab load`."""

from pathlib import Path
from typing import Annotated

from chirplab.cli.flags import FLAGS
from chirplab.study.settings.load import LoadOptions
from chirplab.study.study import Study

LoadFlags = Annotated[LoadOptions, FLAGS]
DEFAULTS = LoadOptions()


def load(study: Path, /, *, options: LoadFlags = DEFAULTS) -> None:
    """Read logs or a platform dump into a study. A further load adds to it.

    Parameters
    ----------
    study
        The study's folder, which is made if it is new.
    """
    print(Study(study).load(**vars(options)))
