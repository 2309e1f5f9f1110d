from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest

from chirplab import Study, measure_reliability, simulate
from chirplab.core.files import read_toml
from chirplab.simulation.text import PHRASES
from chirplab.study.analyze.noise import measured_reliability
from tests.support.llm_server import LoopbackServer


class MeanOfNumbers:
    """Scores a document whose posts are numbers."""

    trait, name = SimpleNamespace(name="number"), "mean"

    def score(self, texts, executor):
        means = [np.mean([float(post) for post in text.split()]) for text in texts]
        return pl.DataFrame({"score": means, "note": None})


def test_a_split_half_is_carried_over_to_the_documents_that_could_not_be_split():
    rng = np.random.default_rng(0)
    true, n_posts = rng.normal(50, 5, 3000), rng.choice([1, 1, 3, 8], 3000)
    posts = [rng.normal(mean, 8, count) for mean, count in zip(true, n_posts, strict=True)]
    agent, week = np.divmod(np.arange(3000), 10)
    keys = pl.DataFrame({"agent": agent, "week": (week + 1).astype(np.int32), "n_posts": n_posts})
    documents = keys.with_columns(posts=pl.Series([list(map(str, values)) for values in posts]))
    scores = keys.with_columns(score=np.array([values.mean() for values in posts]))
    split_half = measure_reliability(documents, MeanOfNumbers())
    truth = np.corrcoef(true, scores["score"])[0, 1] ** 2
    measured = measured_reliability(split_half, scores)
    assert split_half.value("reliability") > truth + 0.1
    assert measured["reliability"] == pytest.approx(truth, abs=0.06)
    assert 0.03 < measured["reliability_error"] < 0.15


def test_a_study_passes_on_its_post_counts_and_then_its_split_half_unless_told_otherwise(tmp_path):
    study = Study(tmp_path / "study")
    study.load(**simulate(agents=30, weeks=6, ties=200, text=True).write(tmp_path / "logs"))

    def analysed(**options):
        study.analyze(only=["selection", "influence"], **options)
        results = study.result("selection"), study.result("influence")
        [settings] = {(one.settings["reliability"], one.settings["reliability_error"]) for one in results}
        return *settings, results[1].tidy("guards")["noise_source"][-1]

    def share_feminine(request):
        counts = {style: sum(map(request.text.count, some)) for style, some in read_toml(PHRASES).items()}
        return {"score": round(100 * counts["feminine"] / sum(counts.values())), "rationale": "-"}

    with LoopbackServer(share_feminine) as server:
        llm = {"model": "m", "base_url": server.url}
        study.score(**llm)
        assert analysed() == (None, None, "n_posts")
        study.validate(sample=40, **llm)
    reliability, error, source = analysed()
    assert 0 < reliability < 1 and error > 0 and source == "reliability"
    assert analysed(reliability=0.9) == (0.9, None, "reliability")
