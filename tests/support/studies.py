import subprocess
import sys

from polars.testing import assert_frame_equal

import chirplab

PLANTED = {
    "agents": 300,
    "weeks": 10,
    "selection": -0.6,
    "influence": 0.4,
    "communities": 2,
    "unfollow": 0.02,
}


def scored_study(path, **options):
    """A study of simulated follows and ready-made scores."""
    platform = chirplab.simulate(**PLANTED | options)
    study = chirplab.Study(path)
    study.load(follows=platform.follow_log, scores=platform.scores, agents=platform.agent_log)
    return study


def command(*arguments):
    return [sys.executable, "-m", "chirplab", *map(str, arguments)]


def run_command(*arguments, **options):
    return subprocess.run(command(*arguments), capture_output=True, text=True, timeout=600, **options)


def assert_same_results(study, other):
    names = study.folder.manifest().results.keys()
    assert names == other.folder.manifest().results.keys()
    for name in names:
        assert_frame_equal(study.result(name).tidy(), other.result(name).tidy(), check_exact=True)
