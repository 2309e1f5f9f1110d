import subprocess
import sys

import pytest

from chirplab.study import warm_up
from tests.support.studies import scored_study

KERNELS_LEFT = """
import gc, sys
from numba.core.dispatcher import Dispatcher
import chirplab
from chirplab.study import warm_up

def compiled():
    kernels = (one for one in gc.get_objects() if isinstance(one, Dispatcher))
    return {one.__name__ for one in kernels if one.__module__.startswith("chirplab") and one.signatures}

warm_up.run_analyses()
before = compiled()
study = chirplab.Study(sys.argv[1])
study.analyze(nulls=2, workers=1)
print(len(before), *compiled() - before)
"""


@pytest.mark.slow
def test_the_warm_up_reaches_nearly_every_kernel_that_a_study_needs(tmp_path):
    study = scored_study(tmp_path / "study")
    run = subprocess.run([sys.executable, "-c", KERNELS_LEFT, study.path], capture_output=True, text=True)
    reached, *left = run.stdout.splitlines()[-1].split()
    assert int(reached) > 40 and len(left) <= 3, run.stdout + run.stderr


def test_a_second_process_starts_only_with_a_spare_core_and_work_to_do(tmp_path, monkeypatch):
    started, mark = [], tmp_path / "done"
    monkeypatch.setattr(warm_up, "_start", lambda: started.append(1))
    monkeypatch.setattr(warm_up, "_done_mark", lambda: mark)
    warm_up.compile_in_background(1)
    assert not started
    warm_up.compile_in_background(2)
    mark.touch()
    warm_up.compile_in_background(2)
    assert len(started) == 1
