"""chirplab validate"""

from pathlib import Path
from typing import Annotated

from chirplab.cli.flags import FLAGS
from chirplab.study.settings.validate import ValidateOptions

DEFAULTS = ValidateOptions()


def validate(path: Path, /, *, options: Annotated[ValidateOptions, FLAGS] = DEFAULTS) -> None:
    """Check the embedded scorer, or the LLM named by --model.

    On a file of labelled texts: accuracy, precision, recall, F, AUC and the agreement between two runs.
    On a study: split-half reliability, and whether homophily is style or just topic; or with --compare,
    the agreement between two scorers.

    Parameters
    ----------
    path
        A study's folder, or a CSV, Parquet or JSON Lines file with a text and a label in each row.
    """
    from chirplab.study.validate import validate_path

    print(validate_path(path, options))
