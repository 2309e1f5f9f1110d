import numpy as np
import pytest
import statsmodels.api as sm
from linearmodels.iv import IV2SLS

from chirplab.conversation.accommodation.predictors import first_stage
from chirplab.conversation.accommodation.regression import Regression, naive_slope
from chirplab.conversation.accommodation.sample import Sample
from chirplab.conversation.threads import Threads
from tests.conversation.forums import plain_forum


@pytest.fixture(scope="module")
def sample():
    threads = Threads.from_table(plain_forum(100, 20, lambda *_: 0.3))
    replies = threads.replies()[0]
    return Sample(threads, replies, threads.agent[replies])


def dummies(labels):
    return 1.0 * (labels[:, None] == np.unique(labels))


def test_weights_set_each_reply_against_the_later_ones(sample):
    known, values = np.random.default_rng(0).normal(size=(2, len(sample.replies)))
    expected = 0
    for rows in np.split(np.arange(len(known)), sample.effects.row_ends[:-1]):
        for place, row in enumerate(rows[:-1]):
            later = values[rows[place + 1 :]]
            expected += known[row] * len(later) / (len(later) + 1) * (values[row] - later.mean())
    assert sample.against_later(known) @ values == pytest.approx(expected)


def test_slopes_match_two_stage_least_squares_on_dummies(sample):
    threads, replies = sample.threads, sample.replies
    known, depth = first_stage(sample, threads.score)(threads.score), threads.depth[replies]
    fit, score, parent = Regression(sample, known), threads.score[replies], threads.score[sample.parents]
    effects = dummies(threads.thread[replies]), dummies(threads.agent[replies])[:, 1:]
    controls = np.column_stack([depth == 1, depth == 2, np.log(threads.position[replies]), *effects])
    clustered = {"cov_type": "clustered", "clusters": threads.thread[replies]}

    expected = IV2SLS(score, controls, parent, sample.instrument(known)).fit(**clustered)
    assert fit.slope.value == pytest.approx(expected.params.iloc[-1], abs=1e-6)
    assert 1 < fit.slope.spread.std_error / expected.std_errors.iloc[-1] < 1.05  # the small-sample factors

    member = threads.agent[replies] < threads.agent[sample.parents]
    terms = np.column_stack([member * parent, ~member * parent])
    instruments = np.column_stack([sample.instrument(part * known) for part in (member, ~member)])
    expected = IV2SLS(score, np.column_stack([controls, member]), terms, instruments).fit()
    assert [slope.value for slope in fit.in_group(member)] == pytest.approx(
        list(expected.params[-2:]), abs=1e-6
    )


def test_naive_slope_is_least_squares_with_author_effects(sample):
    threads, replies = sample.threads, sample.replies
    terms = np.column_stack([threads.score[sample.parents], dummies(threads.agent[replies])])
    assert naive_slope(threads, replies).value == pytest.approx(
        sm.OLS(threads.score[replies], terms).fit().params[0]
    )
