import subprocess
from pathlib import Path

import numpy as np
import pytest
import statsmodels.api as sm

import chirplab
from chirplab.conversation.reply_choice.logit import fit_swaps
from chirplab.conversation.reply_choice.swaps import TERMS, Swaps
from chirplab.conversation.threads import Threads
from tests.conversation.reply_choice.literal import choice_sets


@pytest.fixture(scope="module")
def case():
    """Our swaps and fit, and the literal choice sets."""
    threads = Threads.from_table(chirplab.simulate_forum(threads=70, agents=25, recency=1).posts)
    rng, size = np.random.default_rng(0), len(threads.agent)
    given = threads, threads.replies()[0], rng.normal(size=size), rng.random(size), (threads.score - 50) / 15
    swaps = Swaps.find(*given)
    return swaps, fit_swaps(swaps, threads), choice_sets(*given)


def test_swaps_and_fit_match_the_literal_choice_sets(case):
    swaps, fits, sets = case
    contrast = (sets.filter(chosen=1).select(TERMS) - sets.filter(chosen=0).select(TERMS)).to_numpy()
    np.testing.assert_allclose(swaps.contrast, contrast, atol=1e-5)
    expected = sm.GLM(np.ones(len(contrast)), contrast, sm.families.Binomial()).fit().params
    assert [fit.value for fit in fits] == pytest.approx(expected, abs=1e-5)


@pytest.mark.external
def test_estimates_and_clustered_errors_match_clogit(case, tmp_path):
    _, fits, sets = case
    sets.write_csv(tmp_path / "sets.csv")
    command = ["Rscript", Path(__file__).with_name("clogit.R"), tmp_path / "sets.csv"]
    printed = subprocess.run(command, capture_output=True, check=True).stdout.split()
    ours = [fit.value for fit in fits] + [np.linalg.norm(fit.influence) for fit in fits]
    np.testing.assert_allclose(ours, np.array(printed, float), atol=1e-6)
