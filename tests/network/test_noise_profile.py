import numpy as np
import pytest

from chirplab.core.errors import InputError
from chirplab.network.noise import KnownNoise, check_reliability
from chirplab.network.noise_profile import fit_noise_profile
from chirplab.network.panel import ScorePanel
from chirplab.network.score_list import ScoreList


def drawn(persistence=0.3, slow=0.0, noise=0.0, agents=3000, weeks=24):
    """Scores with a weekly shock of variance 1, drawn at once from their covariance; and their posts."""
    rng, lags = np.random.default_rng(0), np.abs(np.subtract.outer(np.arange(weeks), np.arange(weeks)))
    covariance = 2 + persistence**lags / (1 - persistence**2) + slow * 0.95**lags
    true = rng.multivariate_normal(np.zeros(weeks), covariance, agents).T
    posts = 1.0 + rng.poisson(2, true.shape)
    scores = true + rng.normal(size=true.shape) * np.sqrt(noise / posts / np.mean(1 / posts))
    return np.where(rng.random(true.shape) < 0.8, scores, np.nan), posts


def fitted(panel, *reliability):
    scores = ScoreList.of(panel)
    return fit_noise_profile(scores, scores.score, KnownNoise.of(scores, *reliability))


@pytest.mark.parametrize(("persistence", "slow", "noise"), [(0.3, 0.7, 0), (0.4, 0.7, 0.6), (0.8, 0, 1)])
def test_noise_is_told_from_a_slow_part_and_from_a_lasting_fast_one(persistence, slow, noise):
    profile = fitted(ScorePanel(drawn(persistence, slow, noise, 12_000)[0]))
    assert profile.odds[0] <= noise < profile.odds[-1]
    assert profile.model.noise_variance == pytest.approx(noise, abs=0.15)
    assert profile.model.persistence == pytest.approx(persistence, abs=0.06)
    assert profile.model.slow_variance == pytest.approx(slow, abs=0.4)


def test_post_counts_and_standard_errors_show_noise_that_the_weeks_alone_cannot():
    scores, posts = drawn(persistence=0, noise=1)
    assert fitted(ScorePanel(scores)).model.noise_variance < 0.2
    assert fitted(ScorePanel(scores, n_posts=posts)).model.noise_variance == pytest.approx(1, abs=0.1)
    std_error = np.where(posts == 3, np.nan, np.sqrt(1 / posts / np.mean(1 / posts)))
    model = fitted(ScorePanel(scores, std_error, posts)).model
    assert (model.uneven_noise, model.fast_variance) == pytest.approx((1, 1), abs=0.1)


def test_the_scores_add_to_measured_noise_but_not_to_a_bare_reliability():
    panel = ScorePanel(drawn(persistence=0.6, noise=1)[0])
    too_high = 1 - 0.3 / np.nanvar(panel.observed)
    assert fitted(panel, too_high).model.noise_variance == pytest.approx(0.3)
    assert fitted(panel, too_high, 0.01).model.noise_variance == pytest.approx(1, abs=0.15)


def test_shocks_that_a_few_groups_share_leave_the_true_noise_possible_only_if_they_are_allowed_for():
    own, rng, covered = drawn(persistence=0.6, noise=0.5, agents=2000)[0], np.random.default_rng(1), []
    lags = np.abs(np.subtract.outer(np.arange(24), np.arange(24)))
    for _ in range(20):
        shared = rng.multivariate_normal(np.zeros(24), 0.6**lags / (1 - 0.6**2), 5).T
        scores = ScoreList.of(ScorePanel(own + np.tile(shared, 400)))
        known = KnownNoise.of(scores)
        both = (fit_noise_profile(scores, scores.score, known, shared_shocks=flag) for flag in (False, True))
        covered.append([profile.odds[0] <= 0.25 <= profile.odds[-1] for profile in both])
    ignored, allowed_for = np.mean(covered, axis=0)
    assert ignored < 0.5 < allowed_for


@pytest.mark.parametrize("settings", [(0, None), (70, None), ("high", None), (None, 0.1), (0.5, -1)])
def test_an_impossible_reliability_is_refused(settings):
    with pytest.raises(InputError, match="reliability"):
        check_reliability(*settings)
