import polars as pl
import pytest
from polars.testing import assert_frame_equal

import chirplab
from chirplab.core.errors import InputError
from tests.support.traits import linked_traits


def test_a_control_is_its_own_published_panel_as_covariates():
    platform, style, politics = linked_traits(agents=200, weeks=8, influence=0.3)
    terms = chirplab.influence_panel(platform.follows, politics).select(
        "agent", "week", pl.col("self", "peer").name.suffix(".politics")
    )
    by_hand, controlled = (
        chirplab.estimate_influence(platform.follows, style, None, "ols", **given).tidy()
        for given in ({"covariates": terms}, {"controls": politics.rename({"score": "politics"})})
    )
    assert_frame_equal(controlled, by_hand)


def test_silent_weeks_and_weeks_between_ties_cost_no_change():
    platform, style, politics = linked_traits(agents=300, weeks=12, ties=900, posting=0.6, unfollow=0.2)
    plain, controlled = (
        chirplab.estimate_influence(platform.follows, style, None, "adjusted", controls=controls).tidy()
        for controls in (None, politics)
    )
    assert controlled["n_obs"][0] == plain["n_obs"][0] > 0


def test_controls_that_fit_no_agent_or_clash_with_a_covariate_are_refused():
    platform, style, politics = linked_traits(agents=100, weeks=6)
    with pytest.raises(InputError, match="controls has no 'score' for any agent"):
        chirplab.estimate_influence(
            platform.follows, style, controls=politics.with_columns(pl.col("agent") + 500)
        )
    with pytest.raises(InputError, match="taken by a control"):
        chirplab.estimate_influence(
            platform.follows, style, controls=politics, covariates=politics.rename({"score": "peer.score"})
        )
