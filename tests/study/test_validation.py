import polars as pl
import pytest
from polars.testing import assert_frame_equal

from chirplab import simulate
from chirplab.cli.main import main
from chirplab.core.errors import InputError
from chirplab.core.workers import as_executor
from chirplab.homophily.topics import measure_topics
from chirplab.scoring.embedded.scorer import EmbeddedScorer
from chirplab.scoring.validation.reliability import measure_reliability
from chirplab.store import tables
from chirplab.store.results import read_result
from chirplab.study.study import Study
from chirplab.study.validate import validate_scorer
from tests.support.llm_server import LoopbackServer

pytestmark = pytest.mark.slow

LABELLED = """body,Sex
"Sending hugs, my lovely friends!",Female
I miss my mum and feel so tearful.,female
The gearbox failed at 4000 rpm.,Male
"Poor tactics, sack the manager.",MALE
Nothing to add.,
"""
SUBJECT = """name = "subject"
low = "sport"
high = "home"
low_examples = ["The striker scored twice.", "He pitched a perfect game."]
high_examples = ["Simmer the onions.", "The children are asleep."]
"""


@pytest.fixture
def study(tmp_path):
    study = Study(tmp_path / "study")
    study.load(**simulate(agents=12, weeks=2, ties=40, text=True).write(tmp_path / "logs"))
    return study


@pytest.fixture
def labelled(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "texts.csv").write_text(LABELLED)
    return "texts.csv"


@pytest.fixture
def server(monkeypatch):
    """Scores a text by its length, and one point higher each time it is asked again."""
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    with LoopbackServer(
        lambda request: {"score": len(request.text) % 90 + request.seen, "rationale": "-"}
    ) as running:
        yield running


@pytest.fixture
def command(capsys):
    def run(*words):
        with pytest.raises(SystemExit) as exited:
            main(["validate", *map(str, words)])
        return exited.value.code or 0, "".join(capsys.readouterr())

    return run


def test_a_labelled_file_gives_one_table_from_the_command_and_from_python(labelled, command):
    code, printed = command(labelled, "--columns", "text=body", "--out", "table.csv")
    assert code == 0 and "no label or another label: 1" in printed
    table = validate_scorer(pl.read_csv(labelled), columns={"text": "body"}).tidy()
    assert table.equals(pl.read_csv("table.csv", schema=table.schema))
    assert (
        table.filter(pl.col("measure").is_in(["accuracy", "auc", "same_score"]))["value"].to_list() == [1] * 5
    )


def test_an_llms_two_runs_are_priced_first_and_each_bought_once(labelled, server):
    options = {"columns": "text=body", "model": "m", "base_url": server.url}
    assert validate_scorer(labelled, dry_run=True, **options).requests == 8
    assert server.requests == []
    first, again = (validate_scorer(labelled, **options).tidy() for _ in range(2))
    assert len(server.requests) == 8 and first.equals(again)
    assert first.filter(measure="mean_difference")["value"].item() == 1


def test_a_studys_checks_equal_the_plain_functions_and_need_no_trait_file(study, tmp_path, command):
    trait = tmp_path / "subject.toml"
    trait.write_text(SUBJECT)
    scorer = EmbeddedScorer(trait)
    study.score(trait=trait)
    trait.unlink()
    code, printed = command(study.path, "--sample", "20")
    assert code == 0 and "Split-half reliability is" in printed and "of 40 among random" in printed

    reliability = measure_reliability(tables.document_posts(study.folder), scorer, sample=20)
    assert read_result(study.folder, "reliability").tidy().equals(reliability.tidy())
    posts = tables.document_posts(study.folder).explode("posts")
    directions = scorer.score(posts["posts"])["directions"].list.to_array(39).to_numpy()
    means = pl.Series(directions.reshape(-1, 4, 39).mean(axis=1)).cast(pl.List(pl.Float64))
    topics = measure_topics(tables.follows(study.folder), study.scores().with_columns(directions=means))
    assert_frame_equal(
        pl.read_parquet(study.path / "results" / "topics.parquet"), topics.tidy(), abs_tol=1e-5
    )


def test_an_llm_is_asked_only_when_named_and_stored_scores_are_compared_for_nothing(study, server):
    llm = {"model": "m", "base_url": server.url}
    study.score(**llm)
    with pytest.raises(InputError, match="naming it with --model"):
        study.validate()
    study.score(model=None)
    agreement = study.validate(compare=("embedded", "m")).results["agreement"]
    assert agreement.tidy()["n"].to_list() == [24] * 8
    assert study.validate(sample=10, dry_run=True, **llm).requests == 20
    assert len(server.requests) == 24
    assert list(study.validate(sample=10, **llm).results) == ["reliability"]
    assert len(server.requests) == 44


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["nowhere"], "does not exist"),
        (["."], "is not a study"),
        (["texts.csv"], "--columns text=body"),
        (["texts.csv", "--columns", "body"], "text=NAME"),
        (["texts.csv", "--sample", "5"], "--sample does not apply"),
        (["texts.csv", "--out", "./texts.csv"], "would replace"),
        (["texts.csv", "--dry-run"], "is for an LLM"),
        ([".", "--compare", "a", "a"], "two different"),
    ],
)
def test_a_mistake_gets_one_message(labelled, command, words, message):
    code, printed = command(*words)
    assert code == 2 and message in printed and len(printed.splitlines()) == 1


def test_a_cluster_gives_the_same_scores(cluster):
    texts = simulate(agents=10, weeks=1, text=True).post_log["text"]
    assert EmbeddedScorer().score(texts, as_executor(cluster)).equals(EmbeddedScorer().score(texts))


def test_the_published_accuracy_on_survey_texts(shared_data):
    file = shared_data / "labelled-text" / "texts.csv"
    table = validate_scorer(file, columns="text=text_long", once=True).tidy()
    assert table.filter(measure="auc").select("value", "n").row(0) == pytest.approx((0.685, 2436), abs=0.005)


@pytest.mark.parametrize("of_a_study", [False, True])
def test_checking_an_llm_prints_what_this_call_spent(study, labelled, server, command, of_a_study):
    target = [study.path, "--sample", 5] if of_a_study else [labelled, "--columns", "text=body"]
    words = [*target, "--model", "m", "--base-url", server.url, "--input-price", 1e6, "--output-price", 0]
    printed = command(*words)[1]
    tokens = sum(len(request.prompt.encode()) // 4 + 8 for request in server.requests)
    assert f"Spent: {len(server.requests)} requests, {tokens:,} input" in printed
    assert f"cost {tokens:,}.00" in printed
    assert "Spent: 0 requests" in command(*words)[1]
