import subprocess
import sys
import threading
import tomllib

import networkx as nx
import numpy as np
import polars as pl
import pytest
from scipy.stats import ttest_ind

from chirplab.cli.main import main
from chirplab.core.errors import ChirplabError, InputError
from chirplab.core.executor import Executor
from chirplab.experiments.folder import ExperimentFolder
from chirplab.experiments.measures import ExperimentMeasures
from chirplab.experiments.results import Experiment
from chirplab.experiments.run import generate, grow, run_experiment
from chirplab.llm.errors import CapReached
from tests.generation.players import degree, playing, popular, same
from tests.support.llm_server import LoopbackServer

NOISY = playing(
    lambda me, member, place: np.log1p(degree(member)) + 2 * same("gender")(me, member, place), True
)
SMALL = {"rule": "highest-degree", "nodes": 20, "runs": 2}


def grid(url, **more):
    return {
        "task": "grow",
        "nodes": 12,
        "runs": 3,
        "base_url": url,
        "input_price": 1,
        "output_price": 4,
        "grid": {"rule": ["llm", "preferential"], "model": ["a", "b"], "attribute": ["none", "gender"]},
    } | more


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def test_a_grid_is_priced_run_concurrently_and_never_bought_twice(tmp_path):
    out = tmp_path / "out"
    with LoopbackServer(NOISY, latency=0.005) as server:
        priced = run_experiment(grid(server.url), out, dry_run=True)
        assert not server.requests and not out.exists()
        experiment = run_experiment(grid(server.url), out, report=False)
        assert priced.usage.requests == experiment.usage.requests == len(server.requests) == 4 * 3 * 8
        assert 1 < priced.usage.cost / experiment.usage.cost < 2 and server.most_in_flight > 3
        assert experiment.runs()["cost"].sum() == pytest.approx(experiment.usage.cost)
        assert experiment.conditions == [
            f"{chooser}, {attribute}"
            for chooser in ("a", "b", "preferential")
            for attribute in ("degree only", "gender")
        ]
        before = experiment.edges("b, gender").drop("run")
        assert run_experiment(grid(server.url, runs=4), out, dry_run=True).usage.requests == 4 * 8
        assert run_experiment(grid(server.url, runs=4), out, report=False).usage.requests == 4 * 8
    assert experiment.edges("b, gender").drop("run")[: before.height].equals(before)


def test_one_cap_covers_all_models(tmp_path):
    with LoopbackServer(NOISY) as server:
        whole = run_experiment(grid(server.url), tmp_path / "whole", report=False).usage
        with pytest.raises(CapReached):
            run_experiment(grid(server.url, max_cost=0.7 * whole.cost), tmp_path / "capped")
        rest = run_experiment(grid(server.url), tmp_path / "capped", report=False).usage
    assert 0.3 <= rest.cost / whole.cost < 0.45 and len(server.requests) == 2 * whole.requests


def test_a_killed_run_resumes_to_the_same_network_without_asking_again(tmp_path):
    midway, killed = threading.Event(), threading.Event()

    def pausing(request):
        if request.number == 9:
            midway.set()
            killed.wait(60)
        return NOISY(request)

    with LoopbackServer(pausing) as server:
        command = [
            "grow",
            tmp_path / "out",
            "--model",
            "m",
            "--base-url",
            server.url,
            "--nodes",
            "24",
            "--runs",
            "1",
        ]
        with subprocess.Popen([sys.executable, "-m", "chirplab", *command]) as process:
            assert midway.wait(120)
            process.kill()
        killed.set()
        with pytest.raises(ChirplabError, match="not finished"):
            Experiment(tmp_path / "out").edges()
    with LoopbackServer(NOISY) as server:
        options = {"model": "m", "base_url": server.url, "nodes": 24, "runs": 1}
        resumed = grow(tmp_path / "out", **options)
        assert len(server.requests) == 20 - 9
        assert resumed.decisions().equals(grow(tmp_path / "fresh", **options).decisions())


def test_results_of_other_settings_are_kept_unless_replaced(tmp_path):
    grow(tmp_path, **SMALL)
    before = contents(tmp_path)
    for change, message in ({"seed": 1}, "seed was 0"), ({"runs": 1}, "runs was 2"):
        with pytest.raises(InputError, match=message):
            grow(tmp_path, **SMALL | change)
    assert contents(tmp_path) == before
    assert grow(tmp_path, **SMALL | {"runs": 1, "replace": True}).runs().height == 1


def test_a_foreign_or_busy_folder_is_left_alone(tmp_path, monkeypatch):
    monkeypatch.setattr("chirplab.store.locked.SECONDS_TO_WAIT", 0.05)
    (tmp_path / "edges.parquet").write_text("mine")
    with pytest.raises(InputError, match="is not an experiment, and is not empty"):
        grow(tmp_path, **SMALL, replace=True)
    assert contents(tmp_path) == {"edges.parquet": b"mine"}
    with ExperimentFolder(tmp_path / "busy").writing(), pytest.raises(ChirplabError, match="Another command"):
        grow(tmp_path / "busy", **SMALL)


def test_a_full_disk_leaves_earlier_results_whole(tmp_path, monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    grow(tmp_path, **SMALL)
    before = contents(tmp_path)
    monkeypatch.setattr("pyarrow.parquet.ParquetWriter.write_table", full)
    with pytest.raises(OSError, match="No space"):
        grow(tmp_path, **SMALL | {"runs": 3})
    assert contents(tmp_path) == before


def test_a_condition_depends_on_neither_its_grid_nor_the_workers(tmp_path):
    plan = {"task": "grow", "nodes": 20, "runs": 2, "grid": {"rule": ["preferential", "highest-degree"]}}
    alone = grow(tmp_path / "alone", **SMALL).edges().drop("run")
    for workers in (1, 3):
        experiment = run_experiment(plan, tmp_path / str(workers), report=False, executor=Executor(workers))
        assert experiment.edges("highest-degree").drop("run").equals(alone)


@pytest.mark.slow
def test_comparisons_match_networkx_and_scipy(tmp_path):
    plan = {"task": "generate", "rule": "logit", "nodes": 25, "runs": 4, "friends": 1}
    (tmp_path / "parties.csv").write_text("party,weight\nleft,1\nright,1\nnone,1\n")
    plan["distributions"] = tmp_path / "parties.csv"
    plan["grid"] = {"weights": [{"same_party": 0}, {"same_party": 3}], "method": ["local", "sequential"]}
    experiment = run_experiment(plan, tmp_path / "out", report=False)
    graphs = [experiment.network(run) for run in range(16)]
    mixing = [nx.attribute_assortativity_coefficient(graph, "party") for graph in graphs]
    values = experiment.compare().tidy("values")
    assert values.filter(measure="density")["value"][:16].to_list() == pytest.approx(
        [nx.density(g) for g in graphs]
    )
    assert values.filter(measure="assortativity by party")["value"].to_list() == pytest.approx(mixing)
    test = experiment.compare(by="weights").tidy("pairwise").filter(measure="assortativity by party")
    assert test["p_holm"].item() == pytest.approx(ttest_ind(mixing[:8], mixing[8:], equal_var=False).pvalue)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("nodes = 5", "Begin with task"),
        ('task = "grow"\nmodel = "m"\nlink = 3', "Unknown setting 'link'. Did you mean links"),
        ('task = "grow"\nmodel = ["a", "b"]', r"list them under \[grid\]"),
        ('task = "generate"\nmodel = "m"\nshuffle = "false"', "shuffle: should be a valid boolean"),
        ('task = "grow"\n[grid]\nrule = ["preferential"]\nruns = 5', "runs must list the values"),
        ('task = "grow"\nrule = "preferential"\nmodel = "m"', "model has no effect"),
        ('task = "grow"\nrule = "logit"\nweights = {same_age = 1}', "Unknown term 'same_age'"),
        ('task = "grow"\nrule = "logit"\nweights = "degree=1,5"', "Cannot read the weights"),
        ('task = "grow"\nrule = "logit"\nweights = {degree = nan}', "weight of degree"),
        (f'task = "grow"\n[grid]\nseed = {list(range(99))}\nnodes = {list(range(99))}', "limit of 1,000"),
    ],
    ids=range(10),
)
def test_mistakes_in_a_plan_name_the_file(tmp_path, text, message):
    (tmp_path / "plan.toml").write_text(text)
    with pytest.raises(InputError, match=rf"plan\.toml: .*{message}"):
        run_experiment(tmp_path / "plan.toml", tmp_path / "out")


def test_the_cli_reads_files_beside_the_plan_and_stores_no_secret(tmp_path, capsys):
    (tmp_path / "towns.csv").write_text("town,weight\nOslo,1\nRome,2\n")
    with LoopbackServer(playing(popular)) as server:
        url = server.url.replace("//", "//ann:hunter2pass@")
        plan = f'task = "generate"\nmodel = "m"\nbase_url = "{url}"\nnodes = 6\nruns = 1'
        (tmp_path / "plan.toml").write_text(f'{plan}\ndistributions = "towns.csv"')
        with pytest.raises(SystemExit) as stopped:
            main(["experiment", str(tmp_path / "plan.toml"), str(tmp_path / "out"), "--no-report"])
    assert stopped.value.code == 0 and "Turns: 6 expected, 6 taken" in capsys.readouterr().out
    assert set(Experiment(tmp_path / "out").personas()["town"]) == {"Oslo", "Rome"}
    assert not any(
        b"hunter2" in path.read_bytes() for path in (tmp_path / "out").rglob("*") if path.is_file()
    )


@pytest.mark.slow
def test_the_growth_report_has_the_papers_comparisons(tmp_path):
    with LoopbackServer(NOISY) as server:
        plan = grid(server.url, nodes=30)
        plan["grid"] = {"model": ["<b>a</b>", "=b"], "attribute": ["none", "gender"]}
        experiment = run_experiment(plan, tmp_path)
    page = (tmp_path / "report.html").read_text()
    assert "&lt;b&gt;a" in page and "<b>a" not in page
    exported = {path.stem for path in (tmp_path / "exports").iterdir()}
    assert {
        "networks",
        "structure",
        "degrees",
        "homophily",
        "group_pairs_1",
        "tie_rates",
        "choice_rule",
    } < exported
    assert {
        "welch_anova_model",
        "welch_holm_attribute",
        "welch_holm_condition",
        "published_growth",
    } < exported
    saved = tomllib.loads((tmp_path / "rules/condition-4.toml").read_text())
    assert saved == experiment.choice_rule("=b, gender").weights


@pytest.mark.slow
@pytest.mark.parametrize("free_count", [0, 2])
def test_the_friendship_report_takes_reference_networks_and_empty_ones(tmp_path, free_count):
    nx.write_gml(nx.karate_club_graph(), tmp_path / "karate.gml")
    options = {"nodes": 8, "runs": 1, "reasons": True, "reference": tmp_path / "karate.gml"}
    with LoopbackServer(playing(same("party"), free_count=free_count)) as server:
        generate(tmp_path / "out", model="m", base_url=server.url, **options)
    structure = pl.read_csv(tmp_path / "out/exports/structure.csv").filter(measure="density")
    assert structure.filter(set="Real networks")["mean"].item() == pytest.approx(78 / 561)
    assert "Watts-Strogatz" in structure["set"] and (structure["mean"][0] > 0) == (free_count > 0)


@pytest.mark.slow
def test_the_reports_tests_between_conditions_leave_out_the_real_networks(tmp_path):
    plan = {"task": "generate", "rule": "logit", "nodes": 20, "runs": 3, "weights": "same_party=1"}
    run_experiment(plan | {"show": ["party"], "grid": {"friends": [2, 4]}}, tmp_path)
    density = [nx.density(Experiment(tmp_path).network(run)) for run in range(6)]
    anova = pl.read_csv(tmp_path / "exports/welch_anova_condition.csv").filter(measure="density")
    assert anova["p_value"].item() == pytest.approx(
        ttest_ind(density[:3], density[3:], equal_var=False).pvalue
    )


@pytest.mark.parametrize("degrees", [[3, 4], [3, 3, 8, 40], [1, 5, 900]])
def test_log_axes_have_plain_labels_on_any_range(degrees):
    from matplotlib.figure import Figure

    from chirplab.plots.generation import plot_pooled_degrees

    ax = plot_pooled_degrees(pl.DataFrame({"set": "a", "degree": degrees}), False, Figure().subplots())
    low, high = ax.get_xlim()
    labels = [one for one in ax.get_xticklabels(which="both") if low <= one.get_position()[0] <= high]
    assert len([float(label.get_text()) for label in labels if label.get_text()]) >= 2


@pytest.mark.parametrize("command", ["grow", "generate"])
def test_help_shows_no_python_types(command, capsys):
    with pytest.raises(SystemExit):
        main([command, "--help"])
    shown = capsys.readouterr().out
    assert "--weights STR " in shown and "STR|" not in shown and "ANY" not in shown


def test_a_group_called_na_is_measured_like_any_other(tmp_path):
    personas = pl.DataFrame({"region": ["NA", "EU"] * 15, "level": [1, 2, 3] * 10})
    experiment = generate(tmp_path, rule="logit", weights="same_region=2", runs=1, personas=personas)
    pairs = ExperimentMeasures(experiment, None, None).mixing["pairs"]
    assert set(pairs.filter(attribute="region")["from_group"]) == {"NA", "EU"}
