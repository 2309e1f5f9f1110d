import subprocess
import sys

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
