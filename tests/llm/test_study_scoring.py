import polars as pl
import pytest

import chirplab
from chirplab.cli.main import main
from chirplab.core.errors import ChirplabError, InputError
from chirplab.llm.errors import CapReached
from chirplab.scoring.embedded.scorer import EmbeddedScorer
from chirplab.study.settings.score import parse_weeks
from tests.llm.conftest import assert_true_scores, honest, posts_of, study_of
from tests.support.llm_server import Completion, error

pytestmark = pytest.mark.slow

WEEKS = [{agent: f"{agent} writes in week {week}" for agent in "abcd"} for week in (1, 2, 3)]
PRICES = {"input_price": 1e6, "output_price": 1e6}


@pytest.fixture
def study(tmp_path):
    return study_of(tmp_path, *WEEKS)


@pytest.fixture
def llm(server):
    return {"model": "m", "base_url": server.url}


@pytest.fixture
def command(study, server, capsys):
    """Runs `chirplab score` with a model, and returns its exit code and all that it printed."""

    def run(*flags):
        with pytest.raises(SystemExit) as exited:
            main(["score", str(study.path), "--model", "m", "--base-url", server.url, *flags])
        return exited.value.code or 0, "".join(capsys.readouterr())

    return run


def test_chosen_weeks_and_then_the_rest_are_each_asked_once(study, server, command):
    code, printed = command("--weeks", "2-3", "--concurrency", "2")
    assert code == 0 and "Scored 8 documents for gender_style with m" in printed
    assert "Not yet scored: 4" in printed and "not anyone's gender" in printed
    assert set(study.scores()["week"]) == {2, 3}
    assert "Scored 4 documents for gender_style with m; 8 already" in command()[1]
    assert "0 requests" in command()[1]
    assert len(server.requests) == 12
    assert_true_scores(study, 12)


def test_a_further_overlapping_week_asks_only_for_new_and_changed_documents(study, server, llm):
    study.score(**llm)
    late = posts_of({"a": "one more thing"}, 3).with_columns(pl.col("time").dt.offset_by("1h"))
    study.load(posts=pl.concat([posts_of(WEEKS[2], 3), late, posts_of({"b": "news", "c": WEEKS[0]["a"]}, 4)]))
    summary = study.score(**llm)
    assert (summary.scored, summary.already_scored) == (3, 11)
    assert {request.text for request in server.requests[12:]} == {
        "a writes in week 3\none more thing",
        "news",
    }
    assert_true_scores(study, 14)


def test_missing_scores_keep_their_reason_until_more_attempts_are_allowed(study, server, llm):
    server.rule = lambda request: (
        "?" if request.text == WEEKS[0]["a"] and request.seen < 3 else honest(request)
    )
    for _ in range(2):
        assert study.score(**llm).missing == {"not a JSON object": 1}
    assert study.scores().filter(pl.col("score").is_null())["note"].to_list() == ["not a JSON object"]
    assert len(server.requests) == 14
    assert study.score(**llm, dry_run=True).documents == 0
    assert study.score(**llm, attempts=4, dry_run=True).documents == 1
    assert study.score(**llm, attempts=4).scored == 1
    assert_true_scores(study, 12)


def test_a_dry_run_sends_and_stores_nothing_and_is_close(study, server, llm, command):
    before = sorted(study.path.rglob("*"))
    estimate = study.score(**llm, **PRICES, dry_run=True)
    code, printed = command("--dry-run", "--input-price", "1e6", "--output-price", "1e6")
    assert code == 0 and "12 documents" in printed and f"cost {estimate.usage.cost:,.2f}" in printed
    assert not server.requests and sorted(study.path.rglob("*")) == before
    assert study.score(**llm).usage.input_tokens == pytest.approx(estimate.usage.input_tokens, rel=0.05)


def test_the_cap_stops_cleanly_with_what_was_bought_in_the_study(study, server, llm):
    server.rule = lambda request: Completion(honest(request), prompt_tokens=900, completion_tokens=100)
    with pytest.raises(CapReached):
        study.score(**llm, **PRICES, max_cost=5_500)
    assert_true_scores(study, 5)
    with pytest.raises(CapReached):
        study.score()
    assert_true_scores(study, 10)
    study.score(unset="max_cost")
    assert len(server.requests) == 12


@pytest.mark.parametrize(
    ("reply", "flags", "expected"),
    [
        (None, ["--weeks", "9"], 2),
        (error(401), [], 3),
        (None, ["--max-cost", "0", "--input-price", "1", "--output-price", "1"], 4),
        (error(503), [], 5),
        (error(500), ["--weeks", "1"], 5),
    ],
)
def test_each_way_of_stopping_has_its_exit_code_and_leaves_no_scores(
    study, server, command, reply, flags, expected
):
    server.rule = lambda request: reply
    code, printed = command(*flags)
    assert (code, printed[:7]) == (expected, "Error: ")
    assert not study.folder.manifest().score_sets


def test_batches_are_ordered_in_one_call_and_collected_in_the_next(study, server, command):
    code, printed = command("--batch", "--wait", "0")
    assert code == 6 and "On order in batches: 12" in printed
    assert "On order: 12 requests in 1 batch" in str(study.status())
    assert command("--unset", "batch")[0] == 2
    assert command()[0] == 0
    assert len(server.batches) == 1
    assert_true_scores(study, 12)


def test_a_long_document_in_a_batch_comes_back_in_parts(tmp_path, server, llm):
    server.rule = lambda request: (
        error(400, code="context_length_exceeded") if len(request.text) > 300 else honest(request)
    )
    study = study_of(tmp_path, {"a": "short", "b": "long " * 50 + "text " * 50})
    assert study.score(**llm, batch=True).split == 1
    assert [len(batch["lines"]) for batch in server.batches] == [2, 2]


def test_traits_models_and_parameters_stand_side_by_side(study, server, llm, tmp_path):
    (tmp_path / "lean.toml").write_text('name = "lean"\nlow = "left"\nhigh = "right"\n')
    server.rule = lambda request: {"score": request.number // 12, "rationale": ""}
    variants = [{}, {"trait": tmp_path / "lean.toml"}, {"model": "n"}, {"parameters": {"seed": 1}}]
    summaries = [study.score(**llm | variant) for variant in variants]
    for number, summary in enumerate(summaries):
        assert set(study.scores(trait=summary.trait.name, scorer=summary.scorer)["score"]) == {number}


def test_the_parameters_that_were_really_sent_are_recorded(study, server, llm):
    study.score(**llm, weeks=[1])
    assert study.folder.manifest().pick_scores().provenance["parameters"]["temperature"] == 0
    server.rule = lambda request: (
        error(400, param="temperature") if "temperature" in request.body else honest(request)
    )
    assert "left out: temperature" in str(study.score(**llm, weeks=[2]))
    assert "temperature" not in study.folder.manifest().pick_scores().provenance["parameters"]
    assert_true_scores(study, 8)


def test_the_command_scores_on_a_cluster_as_it_does_here(study, cluster):
    with pytest.raises(SystemExit) as exited:
        main(["score", str(study.path), "--scheduler", cluster.scheduler.address])
    assert not exited.value.code
    assert sum(cluster.run(lambda dask_worker: dask_worker.state.executed_count).values()) > 0
    here = EmbeddedScorer().score(study.documents()["text"])
    assert study.scores().select("score", "rationale").rows() == here.select("score", "rationale").rows()


@pytest.mark.parametrize("stem", ["documents", "scores"])
def test_a_truncated_file_is_named_and_costs_no_answer(study, server, llm, stem):
    study.score(**llm, weeks=[1])
    (file,) = study.folder.store.glob(f"{stem}-*.parquet")
    whole = file.read_bytes()
    file.write_bytes(whole[: len(whole) // 2])
    with pytest.raises(ChirplabError, match=file.name):
        study.score(**llm)
    file.write_bytes(whole)
    study.score(**llm)
    assert len(server.requests) == 12


def test_a_folder_that_is_not_a_study_is_left_alone(tmp_path, llm):
    (tmp_path / "thesis.txt").write_text("precious")
    for options in ({}, llm, llm | {"dry_run": True}):
        with pytest.raises(InputError, match="not a study"):
            chirplab.Study(tmp_path).score(**options)
    assert [path.name for path in tmp_path.iterdir()] == ["thesis.txt"]


def test_weeks_are_read_from_text_or_a_list():
    assert parse_weeks("9-11, 1,4") == parse_weeks([1, 4, 9, 10, 11]) == (1, 4, 9, 10, 11)
    for unreadable in ("5-3", "0", "1-99999999", "", "3..5", [0]):
        with pytest.raises(InputError):
            parse_weeks(unreadable)
