"""A study remembers what it was told, and study.toml is its recipe."""

import shutil
import tomllib

import polars as pl
import pytest

import chirplab
from chirplab import InputError, Study
from chirplab.cli.main import main
from tests.support.llm_server import LoopbackServer
from tests.support.logs import DOCUMENTS, FOLLOWS, POSTS, TIES, at, loaded, posts, write
from tests.support.studies import scored_study

pytestmark = pytest.mark.slow


@pytest.fixture
def command(capsys):
    def run(*words):
        with pytest.raises(SystemExit) as exited:
            main(list(map(str, words)))
        return exited.value.code or 0, "".join(capsys.readouterr())

    return run


@pytest.fixture
def server():
    with LoopbackServer(lambda request: {"score": len(request.text) % 100, "rationale": "-"}) as running:
        yield running


def edit(study, old, new):
    text = study.folder.settings_path.read_text()
    assert old in text
    study.folder.settings_path.write_text(text.replace(old, new))


def test_a_command_changes_only_what_it_names_and_says_so(tmp_path, command):
    study, pattern = Study(tmp_path / "study"), tmp_path / "posts-*.csv"
    write(tmp_path / "posts-1.csv", "user,time,text,language\na,2023-05-01,Hello,en\na,2023-05-01,Hallo,de\n")
    assert (
        "Set --languages en"
        in command("load", study.path, "--posts", pattern, "--languages", "en", "--columns", "agent=user")[1]
    )
    write(tmp_path / "posts-2.csv", "user,time,text,language\na,2023-05-08,Tschüss,de\n")
    assert "Set" not in command("load", study.path, "--posts", pattern)[1]
    assert study.posts()["text"].to_list() == ["Hello"]
    assert "Set --period 3\n" in command("load", study.path, "--period", "3")[1]
    assert (
        "Set --period 7 (was 3)\nUnset --languages en"
        in command("load", study.path, "--period", "7", "--unset", "languages")[1]
    )
    assert study.posts().height == 3
    assert command("load", study.path, "--unset", "window")[0] == 2
    assert "--posts '../posts-*.csv' --columns agent=user" in command("status", study.path)[1]


def test_a_further_file_is_read_as_the_last_one_was(tmp_path):
    header = "follower,followee,time,event_type\n"
    first = write(tmp_path / "1.csv", header + "a,b,01/05/2023,follow\n")
    study = loaded(tmp_path, follows=first, columns={"action": "event_type"}, time_format="%d/%m/%Y")
    study.load(follows=write(tmp_path / "2.csv", header + "a,b,09/05/2023,unfollow\n"))
    assert study.follows().rows() == [("a", "b", 1, 2)]


def test_an_encoding_does_not_garble_the_utf8_file_beside_it(tmp_path):
    study = loaded(
        tmp_path,
        posts=write(tmp_path / "posts.csv", "agent,time,text\nJosé,2023-05-01,x\n".encode("cp1252")),
        follows=write(tmp_path / "follows.csv", "follower,followee,time\nJosé,bob,2023-05-01\n"),
        encoding="cp1252",
    )
    assert study.agents()["agent"].to_list() == ["José", "bob"]


def test_an_input_can_be_removed(tmp_path):
    logs = [write(tmp_path / "1.csv", POSTS), write(tmp_path / "2.csv", posts(("dan", at(0), "x")))]
    study = loaded(tmp_path, posts=logs, follows=FOLLOWS)
    study.load(unset=[f"posts={logs[1]}", "follows"])
    assert (study.documents().rows(), study.follows().rows()) == (DOCUMENTS, [])


def test_a_project_can_move_and_the_recipe_alone_builds_the_study_again(tmp_path):
    here = tmp_path / "here"
    loaded(
        here, posts=write(here / "logs" / "p.csv", POSTS), follows=write(here / "f.csv", FOLLOWS), min_posts=1
    )
    moved = Study(shutil.move(here, tmp_path / "there") / "study")
    assert str(tmp_path) not in moved.folder.settings_path.read_text()
    assert not moved.load().changed
    rebuilt = Study(
        write(tmp_path / "there" / "again" / "study.toml", moved.folder.settings_path.read_text()).parent
    )
    rebuilt.load()
    assert (rebuilt.documents().rows(), rebuilt.follows().rows()) == (DOCUMENTS, TIES)
    shutil.rmtree(tmp_path / "there" / "logs")
    assert "goes on with its own copy" in str(moved.load())
    assert moved.documents().rows() == DOCUMENTS


def test_an_edit_takes_effect_and_no_text_is_scored_before_it_does(tmp_path, server):
    study = loaded(tmp_path, posts=POSTS)
    edit(study, "[calendar]", "[calendar]\nend = 2023-05-07  # the ethics board's limit")
    assert study.status().next_step == "load"
    with pytest.raises(InputError, match=r"calendar in .*study.toml have changed"):
        study.score(model="m", base_url=server.url)
    study.load(period=7)
    study.score(model="m", base_url=server.url)
    assert len(server.requests) == 2
    assert "# the ethics board's limit" in study.folder.settings_path.read_text()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("[report]", "[report]\nhide_name = true", "Did you mean hide_names"),
        ("[report]", '[report]\nhide_names = "no"', "hide_names under .report. cannot be 'no'"),
        ("[report]", "[report", "not valid TOML"),
        ('table = "posts"', 'table = "post"', "table under"),
        ("posts.csv", "psots.csv", "no file or folder"),
    ],
)
def test_a_slip_in_the_file_is_named_and_loses_nothing(tmp_path, old, new, message):
    study = loaded(tmp_path, posts=write(tmp_path / "posts.csv", POSTS))
    edit(study, old, new)
    with pytest.raises(InputError, match=message):
        study.load()
    assert study.documents().rows() == DOCUMENTS


def test_analysis_options_stay_and_a_reliability_stays_with_its_scores(tmp_path):
    study = scored_study(tmp_path)
    study.analyze(only="influence", reliability=0.8, window=None)
    study.load(scores=study.scores(), scores_trait="other")
    study.analyze(only="influence", trait="other")
    used = [study.result("influence", trait).settings for trait in ("score", "other")]
    assert [(one["window"], one["reliability"]) for one in used] == [(None, 0.8), (None, None)]
    assert study.analyze(only="influence", trait="score").seconds == {}
    study.analyze(only="influence", unset=["reliability"])
    assert study.result("influence").settings["reliability"] is None


def test_the_file_alone_sends_nothing_to_a_server_that_the_user_never_named(tmp_path, server, monkeypatch):
    monkeypatch.setenv("MY_KEY", "made-up-key")
    monkeypatch.setenv("OTHER_SECRET", "another-made-up-key")
    study = loaded(tmp_path, posts=POSTS)
    study.score(model="m", base_url=server.url + "?token=made-up-token", api_key_env="MY_KEY", weeks=[1])
    assert "made-up" not in study.folder.settings_path.read_text()
    with LoopbackServer(lambda request: {"score": 1, "rationale": "-"}) as other:
        for old, new in ((server.url, other.url), ("MY_KEY", "OTHER_SECRET")):
            edit(study, old, new)
            for step in (study.run, study.score, lambda: study.score(model="m")):
                with pytest.raises(InputError, match="which you have not named"):
                    step()
            edit(study, new, old)
        with monkeypatch.context() as colleague, pytest.raises(InputError, match="which you have not named"):
            colleague.setattr(
                "chirplab.study.settings.servers.user_config_path", lambda name: tmp_path / "theirs"
            )
            study.score()
        assert (len(server.requests), other.requests) == (2, [])
        study.score(weeks=[2])
        study.score(base_url=other.url)
        assert len(server.requests) == 3
        assert "made-up" not in repr([vars(request) for request in other.requests])
    assert "made-up-key" in repr(vars(server.requests[-1]))


def test_a_dry_run_commits_the_study_to_nothing(tmp_path, server):
    study = loaded(tmp_path, posts=POSTS)
    study.score(model="m", base_url=server.url, dry_run=True)
    assert tomllib.loads(study.folder.settings_path.read_text())["scorer"] == {}


def test_a_bare_run_keeps_the_scorer_and_hidden_names_and_updates_every_set(tmp_path, server):
    platform = chirplab.simulate(agents=20, weeks=3, ties=60, text=True)
    late = pl.col("time") >= pl.col("time").min() + pl.duration(days=14)
    log, study = write(tmp_path / "posts.parquet", platform.post_log.filter(~late)), Study(tmp_path / "study")
    study.run(posts=log, follows=platform.follow_log, nulls=2)
    study.run(model="m", base_url=server.url, hide_names=True)
    other = study.path / "traits" / "gender_style_by_embedded"
    assert (other / "results" / "dynamics.parquet").exists() and not (other / "report.html").exists()
    write(log, platform.post_log)
    edit(study, "nulls = 2", "nulls = 3")
    study.run()
    assert "Scores by the LLM m" in (study.path / "report.html").read_text()
    assert "Scores by the embedded scorer" in (other / "report.html").read_text()
    manifest = study.folder.manifest()
    assert [analysis.report.settings for analysis in manifest.analyses.values()] == [{"hide_names": True}] * 2
    for scorer in ("m", "embedded"):
        assert study.result("dynamics", scorer=scorer).tidy()["week"].max() == 3
        assert study.result("homophily", scorer=scorer).settings["nulls"] == 3
    assert study.status().next_step is None
