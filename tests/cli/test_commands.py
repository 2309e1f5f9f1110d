import subprocess
import sys

import polars as pl
import pytest

import chirplab
from chirplab.cli.main import COMMANDS, main
from tests.support.docstrings import assert_examples_run
from tests.support.studies import run_command, scored_study

HEAVY = {"numpy", "polars", "numba", "duckdb", "openai", "matplotlib", "onnxruntime", "rpy2", "distributed"}


def modules_after(code):
    script = f"import atexit, sys; atexit.register(lambda: print(*sys.modules)); {code}"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    return set(done.stdout.splitlines()[-1].split())


def exit_code(*arguments):
    with pytest.raises(SystemExit) as stop:
        main(list(map(str, arguments)))
    return stop.value.code


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_has_help(name, capsys):
    assert exit_code(name, "--help") == 0
    assert f"Usage: chirplab {name}" in capsys.readouterr().out


def test_every_public_name_is_documented():
    assert [name for name in chirplab.__all__ if not getattr(chirplab, name).__doc__] == []


def test_help_and_status_import_nothing_heavy(tmp_path):
    study = scored_study(tmp_path)
    for arguments in (["--help"], ["run", "--help"], ["status", str(study.path)]):
        assert not HEAVY & modules_after(f"from chirplab.cli.main import main; main({arguments})")


def test_estimators_import_no_database_llm_plotting_or_r():
    names = [
        "measure_homophily",
        "measure_structure",
        "measure_mixing",
        "estimate_selection",
        "estimate_influence",
    ]
    loaded = modules_after(f"from chirplab import {', '.join(names)}")
    assert HEAVY & loaded == {"numpy", "polars", "numba"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["analyze"], "is not a study"),
        (["report"], "is not a study"),
        (["demo"], "is not empty"),
        (["run", "--posts", "absent.csv", "--nulls", "-1"], "nulls must be a whole number"),
    ],
)
def test_bad_input_gets_one_line_and_harms_nothing(arguments, message, tmp_path, capsys):
    (tmp_path / "thesis.tex").write_text("mine")
    assert exit_code(arguments[0], tmp_path, *arguments[1:]) == 2
    [line] = capsys.readouterr().err.splitlines()
    assert message in line
    assert [file.name for file in tmp_path.iterdir()] == ["thesis.tex"]


def test_the_demo_leaves_a_real_study_alone(tmp_path, capsys):
    before = scored_study(tmp_path).folder.manifest()
    assert exit_code("demo", tmp_path) == 2
    assert "holds another study" in capsys.readouterr().err
    assert chirplab.Study(tmp_path).folder.manifest() == before


@pytest.mark.slow
def test_the_demo_recovers_what_it_planted(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "report.html" in run_command("demo", "demo").stdout
    truth = chirplab.Study("demo").result("truth").tidy()
    assert truth.select(pl.col("planted").is_between("ci_low", "ci_high")).to_series().to_list() == [True] * 3
    assert (truth["ci_low"] * truth["ci_high"] > 0).all()
    assert "All of its data are simulated." in (tmp_path / "demo/report.html").read_text()
    assert_examples_run("run_demo")


@pytest.mark.slow
def test_a_real_dump_runs_to_a_report_and_a_second_run_repeats_nothing(shared_data, tmp_path):
    arguments = "run", tmp_path, "--platform", "stackexchange", "--dump", shared_data / "stackexchange"
    first = run_command(*arguments)
    assert first.returncode == 0, first.stderr
    assert "402 agents, 971 documents, 2,248 ties; 25 weeks" in first.stdout
    assert "not anyone's gender" in first.stdout
    written = {
        file: file.stat().st_mtime_ns for file in [tmp_path / "report.html", *tmp_path.glob("results/*")]
    }
    assert {"homophily", "selection", "influence", "structure", "topics"} <= {file.stem for file in written}
    assert run_command(*arguments).returncode == 0
    assert {file: file.stat().st_mtime_ns for file in written} == written
    assert "Everything is done" in run_command("status", tmp_path).stdout
