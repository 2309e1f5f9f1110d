"""The step that plants effects in a study's own ties and threads."""

from chirplab.core.options import fields_of
from chirplab.sensitivity.calibration.calibrate import calibrate
from chirplab.sensitivity.calibration.options import Trials
from chirplab.sensitivity.calibration.result import CalibrationResult
from chirplab.store.folder import StudyFolder
from chirplab.study.sensitivity.subject import Subject
from chirplab.study.settings.sensitivity import CalibrateKeywords


def calibrate_step(folder: StudyFolder, options: CalibrateKeywords) -> CalibrationResult:
    with folder.writing():
        subject, trials = Subject.of(folder, options), Trials(**fields_of(Trials, options))
        return subject.check(
            "calibration", trials, lambda executor: calibrate(subject.evidence(), trials, executor)
        )
