import polars as pl
import pytest

import chirplab
from chirplab.cli.main import main
from chirplab.core.errors import InputError
from chirplab.llm.errors import CapReached, ServerTrouble
from tests.llm.conftest import study_of, true_score
from tests.scoring.test_embedded import FEMININE, MASCULINE
from tests.support.llm_server import Completion, error

pytestmark = pytest.mark.slow

TEXTS = dict(enumerate([*MASCULINE, *FEMININE, "Спасибо, увидимся завтра"]))
PRICES = {"input_price": 1e6, "output_price": 1e6}


def by_style(request):
    return {"score": 80 if request.text in FEMININE else 40, "rationale": "-"}


@pytest.fixture
def study(tmp_path):
    return study_of(tmp_path, {f"a{agent}": text for agent, text in TEXTS.items()})


@pytest.fixture
def llm(server):
    server.rule = by_style
    return {"model": "m", "base_url": server.url}


def test_the_llm_scores_a_sample_once_and_the_student_scores_the_study(study, server, llm):
    before = sorted(study.path.rglob("*"))
    assert study.train(**llm, sample=50, dry_run=True).usage.requests == 50
    assert not server.requests and sorted(study.path.rglob("*")) == before
    summary = study.train(**llm, sample=50)
    asked = [request.text for request in server.requests]
    assert 49 <= len(asked) <= 50 and summary.scorer.accuracy.value("correlation") > 0.4
    rows = study.scores().join(study.documents(), on=["agent", "week"]).drop_nulls("score")
    assert rows.height == 72 and rows["score"].mean() == pytest.approx(60, abs=6)
    unseen = rows.filter(~pl.col("text").is_in(asked))
    assert unseen.select(pl.corr("score", pl.col("text").is_in(FEMININE))).item() > 0.4

    assert study.train(**llm).scorer.trait.name == "gender_style_taught"
    assert sorted(request.text for request in server.requests) == sorted(MASCULINE + FEMININE)
    assert "embedded scorer; 72 already" in str(study.score()) and len(server.requests) == 72
    assert chirplab.load_trait(summary.path).weights.origin.count("scored by the LLM m") == 1


def test_the_cap_stops_training_and_its_answers_count_later(study, server, llm):
    server.rule = lambda request: Completion(by_style(request), prompt_tokens=900, completion_tokens=100)
    with pytest.raises(CapReached):
        study.train(**llm, **PRICES, max_cost=5_500)
    assert len(server.requests) == 5 and not study.folder.manifest().score_sets
    assert study.train(**llm, dry_run=True).usage.requests == 68


def test_batches_teach_over_two_calls(study, server, llm):
    words = ["train", str(study.path), "--model", "m", "--base-url", server.url, "--batch"]
    for more, code in ((["--wait", "0"], 6), ([], 0)):
        with pytest.raises(SystemExit) as exited:
            main([*words, *more])
        assert (exited.value.code or 0) == code
    assert study.scores()["score"].count() == 72


def test_what_cannot_teach_is_refused(study, server, llm):
    with pytest.raises(InputError, match="--model"):
        study.train()
    with pytest.raises(InputError, match="at least 10 documents"):
        study.train(**llm, sample=5)
    assert not server.requests
    server.rule = lambda request: {"score": 50, "rationale": "-"}
    with pytest.raises(InputError, match="labels that differ"):
        study.train(**llm, sample=12)
    server.rule = lambda request: error(500)
    with pytest.raises(ServerTrouble):
        study.train(**llm | {"model": "n"}, sample=12)


def test_an_llm_scores_each_post_on_request(tmp_path, server, capsys):
    study, llm = study_of(tmp_path, {"a": "one", "b": "two"}), {"model": "m", "base_url": server.url}
    more = study.posts().select("agent", pl.col("time").dt.offset_by("1h"), text=pl.Series(["two", "six"]))
    study.load(posts=more)
    assert study.score(**llm, each_post=True, dry_run=True).usage.requests == 3 and not server.requests
    summary = study.score(**llm, each_post=True)
    assert "Scoring 3 posts one by one. Estimate: 3 requests" in capsys.readouterr().out
    assert (summary.scorer, summary.scored, len(server.requests)) == ("m+posts", 2, 3)
    posts = study.posts()
    assert posts["score"].to_list() == [true_score(text) for text in posts["text"]]
    assert study.scores()["score"][0] == round((true_score("one") + true_score("two")) / 2)
    assert study.score().usage.requests == 0
    assert study.score(unset="each_post").scorer == "m" and len(study.folder.manifest().score_sets) == 2
