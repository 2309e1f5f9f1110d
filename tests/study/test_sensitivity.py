"""`robustness` and `calibrate` on whole studies."""

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import chirplab
from chirplab.cli.main import main
from chirplab.core.errors import ChirplabError, InputError
from chirplab.store.scores import put_scores

NO_GRID = {"periods": [], "least_activity": [], "hubs": [], "placebos": 0}
ESTIMATES = ["selection", "influence"]
NUMBERS = ["estimate", "ci_low", "ci_high"]


@pytest.fixture(scope="module")
def data():
    return chirplab.simulate(agents=150, weeks=10, selection=-0.5, communities=2, unfollow=0.02, noise=3)


@pytest.fixture
def study(tmp_path, data):
    study = chirplab.Study(tmp_path / "study")
    study.load(**data.write(tmp_path / "logs"), start="2024-01-01")
    study.analyze(only=ESTIMATES)
    return study


def headline(study, analysis):
    rows = (
        study.result(analysis)
        .tidy()
        .filter(pl.col("term").is_in(["absdiff", "peer", "parent"]), method="adjusted")
    )
    return pytest.approx(rows.select(NUMBERS).row(-1))


def variant(result, analysis, name):
    row = result.tidy().filter(analysis=analysis, method="adjusted", variant=name).select(NUMBERS).row(0)
    assert None not in row
    return row


def test_robustness_uses_the_remembered_settings_and_leaves_them_and_the_results_alone(study):
    study.load(undirected=True)
    study.analyze(only=ESTIMATES, score_units=True, reliability=0.9, terms=["nodematch(community)"], window=5)
    files = [study.path / "study.toml", *(study.path / "results").iterdir()]
    before = [file.read_bytes() for file in files]
    result = study.robustness(**NO_GRID, groups=["community=c1"], seed=3)
    assert [file.read_bytes() for file in files] == before
    for analysis in ESTIMATES:
        assert variant(result, analysis, "main analysis") == headline(study, analysis)
    assert_frame_equal(study.result("robustness").tidy(), result.tidy())
    assert "community = c1" in result.tidy()["subgroup"]


def test_a_check_lasts_until_its_data_or_settings_change(study, data):
    def stored():
        return study.status().manifest.results.get("robustness")

    study.robustness(**NO_GRID)
    first = stored()
    study.analyze(only=ESTIMATES, window=5, nulls=7)
    study.robustness(**NO_GRID)
    assert stored() == first
    assert "robustness" in study.analyze(only=ESTIMATES, score_units=True).removed
    study.robustness(**NO_GRID)
    study.load(end="2024-02-25")
    with pytest.raises(ChirplabError, match="out of date"):
        study.result("robustness")


def test_a_check_refuses_settings_that_the_results_do_not_have(study):
    recipe = study.path / "study.toml"
    recipe.write_text(recipe.read_text().replace("[analysis]", "[analysis]\nscore_units = true"))
    with pytest.raises(InputError, match="chirplab analyze"):
        study.calibrate()


@pytest.mark.slow
def test_variants_equal_studies_that_were_loaded_that_way(tmp_path):
    forum = chirplab.simulate_forum(agents=80, threads=500, accommodation=0.2)
    moods = (pl.col("time").dt.ordinal_day() / 12 + pl.col("agent")).sin()  # or all change would be noise
    scores = forum.posts.select("post_id", pl.col("score") + 15 * moods)
    study = chirplab.Study(tmp_path / "study")
    study.load(posts=forum.write(tmp_path / "logs")["posts"], scores=scores, tie_memory=2)
    study.analyze(only=["accommodation", "reply-choice"])
    manifest = (study.path / "study.toml").read_bytes(), study.follows().rows()
    result = study.robustness(**NO_GRID | {"periods": [3, 14], "tie_memories": [6]})
    assert ((study.path / "study.toml").read_bytes(), study.follows().rows()) == manifest
    for analysis in ("accommodation", "reply-choice"):
        assert variant(result, analysis, "main analysis") == headline(study, analysis)
        assert set(result.tidy().filter(analysis=analysis)["axis"]) == {"main", "half"}
    for name, settings in {
        "3-day periods": {"period": 3, "tie_memory": 5},
        "14-day periods": {"period": 14, "tie_memory": 1},
        "14-day periods, ties last 42 days": {"period": 14, "tie_memory": 3},
    }.items():
        study.load(**settings)
        study.analyze(only=ESTIMATES)
        assert variant(result, "influence", name) == headline(study, "influence")
        # Selection has no variants of the tie memory, which must therefore leave it unchanged.
        assert variant(result, "selection", name.partition(",")[0]) == headline(study, "selection")


def test_another_scorer_of_the_trait_is_a_variant(study, data):
    def add_rival(sign):
        with study.folder.writing():
            manifest, rows = (
                study.folder.manifest(),
                study.scores(scorer="supplied").with_columns(pl.col("score") * sign),
            )
            put_scores(study.folder, manifest, "score", "rival", [rows.filter(pl.col("week") > 5)], {})
            study.folder.commit(manifest)

    add_rival(1)
    result = study.robustness(**NO_GRID)
    assert variant(result, "selection", "scored by rival") == pytest.approx(
        variant(result, "selection", "second half of the time")
    )
    add_rival(2)
    with pytest.raises(ChirplabError, match="by rival changed"):
        study.result("robustness")


@pytest.mark.slow
def test_both_checks_survive_a_run_and_reach_the_report(study, capsys):
    study.analyze(nulls=0)
    for command in ("robustness --placebos 3 --periods 14 --workers 2", "calibrate --platforms 20 --seed 1"):
        name, *options = command.split()
        with pytest.raises(SystemExit, match="0"):
            main([name, str(study.path), *options])
    assert "chirplab report" in capsys.readouterr().out
    assert study.status().next_step == "report"
    page = study.run().read_text(encoding="utf-8").replace("&#39;", "'")
    findings = page.split("<section")[1]
    for name in ("robustness", "calibration"):
        assert all(study.result(name).conclusion(one) in findings for one in ESTIMATES)
        assert (study.path / "exports" / f"{name}.csv").exists()
    assert findings.count("<b>Power.</b>") == findings.count("<b>Robustness.</b>") == len(ESTIMATES)
    assert (study.path / "exports" / "robustness-selection.pdf").exists()


@pytest.mark.slow
def test_dask_gives_the_same_results(study, data, cluster):
    tables = study.follows(), study.scores().select("agent", "week", "score")
    grid = NO_GRID | {"placebos": 2, "hubs": [0.1]}
    for on_cluster, alone, options in (
        (study.robustness, chirplab.check_robustness, grid),
        (study.calibrate, chirplab.calibrate_estimators, {"platforms": 20}),
    ):
        assert_frame_equal(
            on_cluster(**options, scheduler=cluster.scheduler.address).tidy(),
            alone(*tables, **options, executor=chirplab.Executor(1)).tidy(),
        )
