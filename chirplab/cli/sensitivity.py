"""The commands that check a study's estimates."""

from typing import Annotated

from chirplab.cli.flags import FLAGS, OnlyNamed, named
from chirplab.cli.study import Folder
from chirplab.study.settings.sensitivity import CalibrateOptions, RobustnessOptions
from chirplab.study.study import Study

STORED = 'Stored as the result "{}". Run `chirplab report` to add it to the report.'


class RobustnessFlags(OnlyNamed, RobustnessOptions): ...


class CalibrateFlags(OnlyNamed, CalibrateOptions): ...


def robustness(study: Folder, /, *, flags: Annotated[RobustnessFlags | None, FLAGS] = None) -> None:
    """Fit the headline estimates again under other choices, and say whether each verdict survives.

    Nothing is scored again, and the main results and their settings stay as they are.
    """
    print(Study(study).robustness(**named(flags)), STORED.format("robustness"), sep="\n")


def calibrate(study: Folder, /, *, flags: Annotated[CalibrateFlags | None, FLAGS] = None) -> None:
    """Plant known effects in the study's own ties and posting weeks.

    This finds each estimator's false positives, and the smallest effect that it would detect with 80% power.
    """
    print(Study(study).calibrate(**named(flags)), STORED.format("calibration"), sep="\n")
