import os
import random
import resource
import shutil
import subprocess
import time

import networkx as nx
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import chirplab
from chirplab.core.errors import ChirplabError
from chirplab.core.progress import displayed_by
from tests.support.logs import snapshot
from tests.support.progress import on_progress
from tests.support.studies import assert_same_results, command, run_command, scored_study

QUICK = {"nulls": 5, "mixing": "community"}


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    study = scored_study(tmp_path_factory.mktemp("finished") / "study")
    study.analyze(**QUICK)
    return study


@pytest.fixture
def study(finished, tmp_path):
    return chirplab.Study(shutil.copytree(finished.path, tmp_path / "study"))


def test_stored_results_are_what_the_estimators_return(study):
    follows, scores = study.follows(), study.scores()
    for name, direct in {
        "homophily": chirplab.measure_homophily(follows, scores, nulls=5),
        "selection": chirplab.estimate_selection(
            follows, scores, methods=("adjusted", "association", "stergm", "persistence")
        ),
        "influence": chirplab.estimate_influence(follows, scores),
        "structure": chirplab.measure_structure(follows, nulls=5),
        "dynamics": chirplab.measure_dynamics(scores),
    }.items():
        stored = study.result(name)
        assert type(stored) is type(direct)
        assert direct.settings.items() <= stored.settings.items()
        assert_frame_equal(stored.tidy(), direct.tidy())
        assert_frame_equal(pl.read_parquet(study.path / "results" / f"{name}.parquet"), direct.tidy())
    assert study.result("selection").settings["scorer"] == "supplied"


def test_only_what_a_setting_affects_is_made_again(study):
    assert study.analyze(**QUICK).seconds == {}
    assert list(study.analyze(**QUICK, window=5).seconds) == ["selection", "influence"]


def test_new_data_outdate_results_until_they_are_made_again(study):
    study.load(follows=pl.DataFrame({"follower": [0], "followee": [299], "time": ["2024-03-20"]}))
    assert {file.stem for file in (study.path / "results").iterdir()} == {"dynamics"}
    for use in (lambda: study.result("homophily"), study.report):
        with pytest.raises(ChirplabError, match="changed"):
            use()
    assert study.analyze(only="homophily", nulls=0).seconds.keys() == {"homophily"}
    assert study.result("homophily").tidy()["week"].max() == 12
    assert {file.stem for file in (study.path / "results").iterdir()} == {"homophily", "dynamics"}


def test_each_set_of_scores_keeps_its_own_results(study, finished):
    study.load(scores=study.scores().select("agent", "week", score=-pl.col("score")), scores_trait="other")
    assert study.analyze(trait="other", only=["dynamics", "structure"]).seconds.keys() == {"dynamics"}
    assert study.result("dynamics").tidy()["mean"].max() < 0
    assert {file.stem for file in study.path.glob("results/*")} == {
        "dynamics",
        "structure",
        "mixing-community",
    }
    assert "Results missing: selection, influence, homophily" in str(study.status())
    for name in finished.folder.manifest().results:
        first = finished.result(name).tidy()
        assert_frame_equal(study.result(name, trait="score").tidy(), first)
        assert_frame_equal(
            pl.read_parquet(study.path / f"traits/score_by_supplied/results/{name}.parquet"), first
        )
    with pytest.raises(ChirplabError, match="no result 'selection'"):
        study.result("selection")
    assert study.analyze(trait="score").seconds == {}
    assert_same_results(study, finished)


def test_a_failed_analysis_changes_neither_results_nor_settings(study):
    study.load(scores=study.scores().select("agent", "week", score=-pl.col("score")), scores_trait="other")
    before = snapshot(study.path / "results"), study.folder.settings_path.read_text()
    with pytest.raises(ChirplabError, match="99"):
        study.analyze(trait="other", measure_weeks="99")
    assert (snapshot(study.path / "results"), study.folder.settings_path.read_text()) == before
    assert "Missing: the analysis of other by supplied" in str(study.status())


def test_results_of_other_settings_do_not_stay_beside_new_ones(study):
    assert study.analyze(only="influence", window=5).removed == ["selection"]
    assert not (study.path / "results" / "selection.parquet").exists()
    with pytest.raises(ChirplabError, match="the settings changed"):
        study.result("selection")
    assert study.status().next_step == "analyze"
    assert list(study.analyze().seconds) == ["selection"]
    assert study.result("selection").settings["window"] == 5


def test_unscored_documents_are_not_silently_taken_for_silence(tmp_path):
    platform, study = chirplab.simulate(agents=20, weeks=3, ties=60, text=True), chirplab.Study(tmp_path)
    study.load(posts=platform.post_log, follows=platform.follow_log)
    study.score(weeks=[1])
    with pytest.raises(ChirplabError, match="40 documents have no score"):
        study.analyze()
    study.analyze(allow_unscored=True, only="homophily")
    assert study.result("homophily").dropped["documents not yet scored"] == 40


def test_a_set_in_which_every_score_is_missing_is_refused(tmp_path):
    study = chirplab.Study(tmp_path)
    study.load(posts={"agent": ["a"], "time": ["2024-01-01"], "text": ["你好世界"]})
    study.score()
    with pytest.raises(ChirplabError, match="Every score of gender_style by embedded is missing"):
        study.analyze()


def test_covariates_from_a_file_become_terms_and_editing_it_refits(study, tmp_path):
    path = tmp_path / "covariates.csv"
    for scale in (1, 2):
        study.scores().select("agent", "week", mood=pl.int_range(pl.len()) % 7 * scale).write_csv(path)
        assert study.analyze(only="influence", covariates=path).seconds.keys() == {"influence"}
    assert "mood" in study.result("influence").tidy()["term"]


def test_an_interrupted_analysis_keeps_its_finished_parts(finished, tmp_path, drawn_weeks):
    def interrupt():
        raise KeyboardInterrupt

    study = scored_study(tmp_path / "study")
    with pytest.raises(KeyboardInterrupt), displayed_by(on_progress(15, interrupt, "Null networks")):
        study.analyze(**QUICK, workers=1)
    drawn_weeks.clear()
    study.analyze(**QUICK)
    assert len(drawn_weeks) == 5
    assert_same_results(study, finished)


def test_a_truncated_result_is_made_again(finished, study):
    os.truncate(study.folder.store / study.folder.manifest().results["homophily"].file, 300)
    with pytest.raises(ChirplabError, match=r"damaged\. Run `chirplab analyze`"):
        study.report()
    assert list(study.analyze(**QUICK).seconds) == ["homophily"]
    assert_same_results(study, finished)


def test_a_week_is_exported_with_its_scores(study, tmp_path):
    graph = nx.read_graphml(study.export(tmp_path / "week.graphml", week=1))
    assert set(graph.edges) == set(study.follows().filter(week=1).select("follower", "followee").rows())
    scores = dict(study.scores().filter(week=1).select("agent", "score").rows())
    assert nx.get_node_attributes(graph, "score").items() <= scores.items()


@pytest.mark.slow
def test_a_cluster_gives_the_same_results(finished, tmp_path, cluster):
    study = scored_study(tmp_path / "study")
    flags = "--nulls", 5, "--mixing", "community", "--scheduler", cluster.scheduler.address
    assert run_command("analyze", study.path, *flags).returncode == 0
    assert sum(cluster.run(lambda dask_worker: dask_worker.state.executed_count).values()) > 50
    assert_same_results(study, finished)


@pytest.mark.slow
@pytest.mark.parametrize("step", ["analyze", "report"])
def test_after_kills_at_random_moments_the_same_command_finishes_the_job(step, finished, study):
    """The analysis changes the seed and back, so that there is always work under way."""
    began = time.monotonic()
    flags = ["--nulls", 5, "--mixing", "community"] if step == "analyze" else []
    assert run_command(step, study.path, *flags, *(["--seed", 1] if flags else [])).returncode == 0
    flags += ["--seed", 0] if flags else []  # or the study would remember the other
    took, moments = time.monotonic() - began, random.Random(0)
    for _ in range(4):
        with subprocess.Popen(command(step, study.path, *flags), stdout=subprocess.DEVNULL) as process:
            time.sleep(moments.uniform(0.3, 0.9) * took)
            process.kill()
        assert_frame_equal(study.follows(), finished.follows())
        assert_frame_equal(study.result("influence").tidy(), finished.result("influence").tidy())
        assert step == "analyze" or (study.path / "report.html").read_text().endswith("</html>")
    assert run_command(step, study.path, *flags).returncode == 0
    assert_same_results(study, finished)
    assert list(study.path.rglob("*.partial")) == []


@pytest.mark.slow
@pytest.mark.parametrize("arguments", [["analyze", "--nulls", 6], ["report", "--hide-names"]])
def test_a_full_disk_gets_one_message_and_loses_nothing(arguments, finished, study):
    def fill_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (3000, 3000))

    page = study.report().read_bytes()
    failed = run_command(arguments[0], study.path, *arguments[1:], preexec_fn=fill_disk)
    assert failed.returncode == 1
    assert len(failed.stderr.splitlines()) == 1, failed.stderr
    assert_same_results(study, finished)
    assert (study.path / "report.html").read_bytes() == page
    assert run_command(arguments[0], study.path, *arguments[1:]).returncode == 0


@pytest.mark.external
def test_the_optional_parts_run_from_the_command_line_to_a_report(tmp_path):
    study = scored_study(tmp_path, agents=40, weeks=4, ties=200, unfollow=0)
    optional = "--engine tergm --tergm-method CMPLE --null-models block --layout sfdp --measure-weeks 4"
    done = run_command("run", study.path, "--nulls", 5, *optional.split())
    assert done.returncode == 0, done.stderr
    assert (
        study.result("homophily").tidy().select("week", "null_model", "draws").rows() == [(4, "block", 5)] * 2
    )
    assert "pseudo-likelihood" in study.result("selection").tidy().filter(method="stergm")["note"][0]
    assert "The fit was by CMPLE in R" in (study.path / "report.html").read_text()
