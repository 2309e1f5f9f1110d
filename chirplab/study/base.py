"""What the parts of `Study` share."""

from pathlib import Path

from chirplab.core.files import PathLike
from chirplab.store.folder import StudyFolder


class StudyBase:
    """Opening a study reads and writes nothing, so it never waits for a running command."""

    def __init__(self, path: PathLike) -> None:
        self.path = Path(path)
        self.folder = StudyFolder(self.path)
