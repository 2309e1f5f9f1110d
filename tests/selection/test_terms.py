import polars as pl
import pytest

from chirplab import estimate_selection


@pytest.mark.parametrize("marker", ["NA", "", " ", None])
def test_agents_without_a_value_match_nobody(cases, marker):
    follows, scores, agents = (
        pl.read_csv(cases / "inputs" / "na-attribute" / f"{name}.csv", try_parse_dates=True)
        for name in ("follows", "scores", "agents")
    )
    follows = follows.with_columns(week=pl.col("time").rank("dense"))
    agents = agents.with_columns(pl.col("alliance").replace("NA", marker))
    result = estimate_selection(
        follows, scores, None, "stergm", terms="nodematch(alliance)", attributes=agents
    )
    assert result.tidy()["estimate"][-1] == pytest.approx(3.159, abs=5e-4)
