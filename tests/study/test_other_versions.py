import json

import polars as pl
import pytest
from matplotlib.figure import Figure

import chirplab
from chirplab.core.errors import InputError
from chirplab.study.truth import set_beside_estimates
from tests.support.studies import scored_study


@pytest.fixture
def study(tmp_path):
    return scored_study(tmp_path, agents=120, weeks=6)


def age(study, change=lambda analysis: None):
    """Make the results look as version 0.1 left them: selection had no verdict."""
    path = study.path / "chirplab.json"
    manifest = json.loads(path.read_text())
    analysis = manifest["analyses"][manifest["main"]]
    for name, stored in analysis["results"].items():
        stored["version"] = "0.1.0"
        if name == "selection":
            file = study.path / "store" / stored["file"]
            pl.read_parquet(file.read_bytes()).drop("verdict").write_parquet(file)
    change(analysis)
    path.write_text(json.dumps(manifest))


def test_the_report_first_makes_them_again_as_they_were_asked_for(study, capsys):
    study.analyze(only="selection", window=3, score_units=True)
    fresh = study.result("selection").tidy()
    planted = set_beside_estimates(study.folder, [-0.6, 0.4, -0.7])
    age(study)
    stored = study.result("selection")
    assert "verdict" not in stored.tidy().columns and "absdiff" in repr(stored)
    assert stored.plot(Figure().subplots()).lines
    assert "Made by chirplab 0.1.0, not by this version: selection." in str(study.status())

    study.report()
    assert "not by this version: selection. Making them again." in capsys.readouterr().out
    assert study.result("selection").tidy().equals(fresh) and study.result("truth").tidy().equals(planted)
    versions = {name: stored.version for name, stored in study.folder.manifest().results.items()}
    assert versions == dict.fromkeys(["selection", "truth"], chirplab.__version__)
    assert "0.1.0" not in str(study.status())


def test_covariates_that_were_not_recorded_are_not_silently_left_out(study):
    covariates = study.scores().select("agent", "week", mood=pl.col("score").reverse())
    study.analyze(only="influence", covariates=covariates)
    age(study, lambda analysis: analysis["settings"].pop("covariates"))
    with pytest.raises(InputError, match="--covariates FILE"):
        study.report()
