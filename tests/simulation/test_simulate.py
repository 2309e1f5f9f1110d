import json

import networkx as nx
import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st

from chirplab import simulate, simulate_on
from chirplab.cli.main import main
from chirplab.core.errors import InputError
from chirplab.network.weekly import WeeklyNetwork
from chirplab.simulation.output import START


def adjacency(platform, week):
    ties = platform.follows.filter(pl.col("week") <= week, pl.col("end_week").fill_null(week + 1) > week)
    matrix = np.zeros((platform.options.agents,) * 2)
    matrix[ties["follower"], ties["followee"]] = 1
    return matrix


def week_of(time):
    return ((pl.col(time) - START).dt.total_days() // 7 + 1).cast(pl.Int32)


def test_scores_follow_the_planted_equation_on_last_weeks_network():
    platform = simulate(
        agents=500, weeks=30, ties=2500, influence=0.3, persistence=0.4, unfollow=0.3, posting=0.3
    )
    x, usual = platform.truth.score_matrix, platform.truth.agents["usual_score"].to_numpy()
    rows = []
    for week in range(2, 31):
        means = []
        for ties in (adjacency(platform, week - 1), adjacency(platform, week)):
            means.append(np.where(ties.any(1), ties @ x[week - 2] / ties.sum(1).clip(1), 50))
        columns = np.column_stack([x[week - 1] - x[week - 2], x[week - 2] - usual, *means])
        rows.append(columns - columns.mean(0))
    rows = np.concatenate(rows)
    fit = sm.OLS(rows[:, 0], rows[:, 1:]).fit()
    assert (platform.truth.self, platform.truth.peer) == pytest.approx((-0.6, 0.3))
    assert fit.params == pytest.approx([-0.6, 0.3, 0], abs=0.03)
    assert fit.scale**0.5 == pytest.approx(7, rel=0.03)


@pytest.mark.parametrize("selection", [-0.6, 0, 0.3])
def test_new_ties_come_at_the_planted_rate_ratio(selection):
    platform = simulate(
        agents=300, weeks=3, ties=6000, selection=selection, reciprocity=0, activity_spread=0.4,
        popularity_spread=0.4, popularity_by_extremity=0.4, initial_ties=0.1,
    )  # fmt: skip
    agents, new, columns = platform.truth.agents, [], []
    known = agents["log_activity"].to_numpy()[:, None] + agents["log_popularity"].to_numpy()
    for week in (2, 3):
        x = platform.truth.score_matrix[week - 2]
        z = (x - x.mean()) / x.std(ddof=1)
        at_risk = (adjacency(platform, week - 1) == 0) & ~np.eye(300, dtype=bool)
        terms = [abs(z[:, None] - z), abs(z) + 0 * known, known, 0 * known + (week == 2), 0 * known + 1]
        columns.append(np.stack(terms, axis=-1)[at_risk])
        new.append(adjacency(platform, week)[at_risk])
    family = sm.families.Binomial(sm.families.links.CLogLog())
    fit = sm.GLM(np.concatenate(new), np.concatenate(columns), family).fit()
    assert (abs(fit.params[:3] - [selection, 0.4, 1]) < 3 * fit.bse[:3]).all()
    assert fit.bse[0] < 0.03
    assert platform.truth.selection_per_point == pytest.approx(selection / x.std(), rel=0.1)


@given(
    agents=st.integers(30, 60),
    weeks=st.integers(1, 9),
    ties=st.integers(0, 150),
    seed=st.integers(0, 99),
    shares=st.fixed_dictionaries(
        {
            name: st.floats(0, 0.7)
            for name in ("reciprocity", "closure", "unfollow", "late_joiners", "posting")
        }
    ),
    communities=st.integers(1, 30),
)
def test_tables_are_exact_and_need_no_cleaning(agents, weeks, ties, seed, shares, communities):
    platform = simulate(agents=agents, weeks=weeks, ties=ties, seed=seed, communities=communities, **shares)
    assert platform.follows.height == ties
    assert not any(WeeklyNetwork.from_follows(platform.follows, platform.scores).dropped.values())
    joined = platform.truth.agents["joined"].to_numpy()
    for table, column in (
        (platform.follows, "follower"),
        (platform.follows, "followee"),
        (platform.scores, "agent"),
    ):
        assert (table["week"].to_numpy() >= joined[table[column].to_numpy()]).all()
    assert platform.scores["agent"].n_unique() == agents


def test_an_exact_number_of_scores_with_the_planted_noise():
    platform = simulate(agents=800, scored_weeks=5000, late_joiners=0.3, noise=5, whole_scores=False)
    both = platform.scores.join(platform.truth.scores, on=["agent", "week"])
    assert both.height == platform.scores.height == 5000
    assert (both["score"] - both["score_right"]).std() == pytest.approx(5, rel=0.05)


def test_reciprocity_closure_communities_and_unfollows_leave_their_marks():
    def graph(**options):
        return nx.DiGraph(simulate(agents=1500, ties=6000, weeks=40, **options).follows[:, :2].rows())

    assert nx.reciprocity(graph(reciprocity=0.5)) == pytest.approx(2 * 0.5 / 1.5, abs=0.04)
    assert nx.reciprocity(graph(reciprocity=0)) < 0.04
    closed, plain = (nx.average_clustering(graph(closure=share).to_undirected()) for share in (0.5, 0))
    assert closed > 3 * plain
    platform = simulate(agents=2000, communities=4, within_community=0.6, unfollow=0.1)
    community = platform.truth.agents["community"].to_numpy()
    inside = community[platform.follows["follower"]] == community[platform.follows["followee"]]
    assert inside.mean() == pytest.approx(0.6 + 0.4 / 4, abs=0.03)
    lasted = platform.follows.filter(week=1)["end_week"].fill_null(99) - 1
    assert (lasted > 5).mean() == pytest.approx(0.9**5, abs=0.02)


def test_community_shocks_have_the_planted_size_and_persistence():
    platform = simulate(
        agents=100, weeks=200, ties=0, communities=50, community_shock=4, shock_persistence=0.7,
        persistence=0, between_sd=0, weekly_sd=0.01,
    )  # fmt: skip
    shocks = platform.truth.score_matrix - platform.truth.score_matrix.mean(1, keepdims=True)
    first, second = np.flatnonzero(platform.truth.agents["community"] == 0)
    assert shocks[:, first] == pytest.approx(shocks[:, second], abs=0.1)
    assert shocks.std() == pytest.approx(4, rel=0.05)
    assert np.corrcoef(shocks[1:].ravel(), shocks[:-1].ravel())[0, 1] == pytest.approx(0.7, abs=0.03)


def test_logs_replay_to_the_weekly_tables():
    platform = simulate(agents=60, weeks=10, unfollow=0.3, posting=0.5, text=True)
    began, spells = {}, set()
    for *pair, action, week in platform.follow_log.select(
        "follower", "followee", "action", week_of("time")
    ).rows():
        if action == "follow":
            assert began.setdefault(tuple(pair), week) == week
        else:
            spells.add((*pair, began.pop(tuple(pair)), week))
    assert spells | {(*pair, week, None) for pair, week in began.items()} == set(platform.follows.rows())
    assert set(platform.post_log.select("agent", week_of("time")).rows()) == set(
        platform.scores[:, :2].rows()
    )


def test_the_seed_fixes_the_platform_and_text_changes_nothing_else():
    first, again, other = simulate(agents=50), simulate(agents=50, text=True), simulate(agents=50, seed=1)
    assert first.follows.equals(again.follows) and first.scores.equals(again.scores)
    assert not first.follows.equals(other.follows)


def test_the_command_writes_logs_and_truth_and_replaces_only_its_own_files(tmp_path, capsys):
    simulate(agents=40, text=True).write(tmp_path)
    assert pl.read_parquet(tmp_path / "posts.parquet").height > 0
    with pytest.raises(SystemExit, match="0"):
        main(["simulate", str(tmp_path), "--agents", "30", "--selection", "-0.25"])
    assert "--scores" in capsys.readouterr().out
    assert not (tmp_path / "posts.parquet").exists()
    assert json.loads((tmp_path / "truth.json").read_text())["planted"][0]["truth"] == -0.25

    (tmp_path / "truth.json").unlink()
    before = (tmp_path / "follows.parquet").read_bytes()
    with pytest.raises(InputError, match="not from a simulation"):
        simulate(agents=20).write(tmp_path)
    assert (tmp_path / "follows.parquet").read_bytes() == before


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"agents": 1}, "agents must be"),
        ({"posting": 35}, "posting must be a number from 0 to 1"),
        ({"noise": float("nan")}, "noise must be"),
        ({"influence": 0.8}, "grow without end"),
        ({"agents": 10**9}, "at most"),
        ({"agents": 10, "ties": 91}, "ties can be at most 90"),
        ({"scored_weeks": 5}, "scored_weeks must be from 1,000 to 16,000"),
        ({"agents": 20, "ties": 300, "late_joiners": 0.9}, "Week 1 has too few"),
    ],
)
def test_impossible_platforms_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        simulate(**options)


def test_neighbours_on_the_ring_tie_and_share_levels_shocks_and_drift():
    still = {"agents": 600, "weeks": 60, "between_sd": 0, "weekly_sd": 0.01, "persistence": 0}
    platform = simulate(**still, neighbours=0.7, place_level=6, place_drift=0.2)
    place, x = platform.truth.agents["place"].to_numpy(), platform.truth.score_matrix
    apart = abs(place[platform.follows["follower"]] - place[platform.follows["followee"]])
    assert (np.minimum(apart, 1 - apart) <= 0.0501).mean() == pytest.approx(0.7 + 0.3 * 0.1, abs=0.08)
    assert (x[0].std(), (x[-1] - x[0]).std()) == pytest.approx((6, 0.2 * 59), rel=0.01)
    x = simulate(**still, place_shock=3, shock_persistence=0).truth.score_matrix[:, place.argsort()]
    assert x.var(axis=1).mean() ** 0.5 == pytest.approx(3, rel=0.1)
    assert np.diff(x).std() < 0.1


def test_newcomers_start_high_settle_and_follow_their_cohort():
    platform = simulate(late_joiners=0.6, newcomer_offset=10, cohort=0.5, between_sd=0, weekly_sd=0.01)
    joined, x = platform.truth.agents["joined"].to_numpy(), platform.truth.score_matrix
    above = x[:, joined == 5].mean(1) - x[:, joined == 1].mean(1)
    assert above[4:7] == pytest.approx([10, 8, 6.4], abs=0.02)
    sender, receiver = (joined[platform.follows[end]] for end in ("follower", "followee"))
    assert 0.35 < (sender == receiver)[sender > 1].mean() < 0.55


def test_the_slow_part_has_the_planted_size_and_persistence():
    x = simulate(agents=3000, ties=0, slow_sd=6, between_sd=0, weekly_sd=0.01).truth.score_matrix
    assert x[-1].std() == pytest.approx(6, rel=0.05)
    assert np.corrcoef(x[0], x[10])[0, 1] == pytest.approx(0.95**10, abs=0.04)


def test_noise_falls_with_the_number_of_posts():
    platform = simulate(noise=12, posts=4, posting=0.6, whole_scores=False)
    both = platform.scores.join(platform.truth.scores, on=["agent", "week"])
    assert both["n_posts"].mean() == pytest.approx(4, rel=0.02)
    assert both["std_error"].to_numpy() == pytest.approx(12 / both["n_posts"].sqrt().to_numpy())
    assert ((both["score"] - both["score_right"]) / both["std_error"]).std() == pytest.approx(1, rel=0.03)


def test_effects_are_planted_on_given_ties_and_posting_weeks():
    real = simulate(posting=0.4, posts=3, unfollow=0.1, seed=5)
    with_self_ties = pl.concat([real.follows, real.follows.with_columns(followee="follower")])
    planted = simulate_on(
        with_self_ties, real.scores, influence=0.4, persistence=0, between_sd=0, weekly_sd=3
    )
    assert planted.follows.rows() == real.follows.rows()
    assert planted.scores["agent", "week", "n_posts"].rows() == real.scores["agent", "week", "n_posts"].rows()
    x, ties = planted.truth.score_matrix, adjacency(real, 9)
    peers = np.where(ties.any(1), ties @ x[8] / ties.sum(1).clip(1), 50)
    assert np.polyfit(peers, x[9], 1)[0] == pytest.approx(0.4, abs=0.15)

    thinned = simulate_on(real.follows, real.scores, selection=-0.5)
    pair = pl.min_horizontal("follower", "followee") * 1000 + pl.max_horizontal("follower", "followee")
    kept = real.follows.filter(pair.is_in(thinned.follows.select(pair).to_series().implode()))
    assert thinned.follows.rows() == kept.rows()
    is_chosen = pair.is_first_distinct() & (pl.col("week") > 1)
    x, offers = thinned.truth.score_matrix, real.follows.filter(is_chosen)
    z = (x - x.mean(1, keepdims=True)) / x.std(1, ddof=1, keepdims=True)
    gap = abs(z[offers["week"] - 2, offers["follower"]] - z[offers["week"] - 2, offers["followee"]])
    assert thinned.follows.filter(is_chosen).height == pytest.approx(np.exp(-0.5 * gap).sum(), rel=0.02)
    with pytest.raises(InputError, match="closure cannot be set"):
        simulate_on(real.follows, real.scores, closure=0.5)
