"""`chirplab load`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from chirplab.study.loading import Loading, LoadOptions

# A shell expands logs/*.csv into several words after one flag.
LoadFlags = Annotated[LoadOptions, Parameter(name="*", consume_multiple=True, negative="")]
DEFAULTS = LoadOptions()


def load(study: Path, /, *, options: LoadFlags = DEFAULTS) -> None:
    """Read logs or a platform dump into a study. A further load adds to it.

    Parameters
    ----------
    study
        The study's folder, which is made if it is new.
    """
    print(Loading(study).load(**vars(options)))
