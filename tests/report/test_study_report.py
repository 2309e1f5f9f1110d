import csv
import html
import json
import re
import shutil
from dataclasses import replace

import polars as pl
import pytest
from matplotlib.figure import Figure

import chirplab
from chirplab.report import findings
from chirplab.report.context import Context
from chirplab.report.exports import csv_text
from chirplab.report.page import Section, Table, page_files
from chirplab.report.references import WORKS
from chirplab.report.summary import summary
from chirplab.store.manifest import Manifest
from chirplab.store.published import write_report
from tests.report.test_latex import compile_tables
from tests.support.studies import PLANTED, scored_study

NO_CHECKS = Context(Manifest(), {}, False)
HOSTILE = "=<script>alert('$\\x')</script>"


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """Strong planted effects, with markup in every name."""
    platform = chirplab.simulate(**PLANTED | {"agents": 600, "weeks": 16, "ties": 4000})
    named = pl.col("^(agent|follower|followee)$").cast(pl.String).str.replace("^", "<b>$$x^")
    study = chirplab.Study(tmp_path_factory.mktemp("report") / "study")
    study.load(
        follows=platform.follow_log.with_columns(named),
        scores=platform.scores.with_columns(named),
        agents=platform.agent_log.select(named, pl.col("community").add("!").alias(HOSTILE)),
    )
    study.analyze(nulls=19, mixing=HOSTILE, goodness=5)
    study.report()
    return study


def answers(study):
    manifest = study.folder.manifest()
    context = Context(manifest, {name: study.result(name) for name in manifest.results}, False)
    return [finding.answer for finding in findings.findings(context)]


def test_planted_effects_are_found(study):
    assert answers(study)[:3] == ["Yes.", "Yes, on this evidence.", "Yes, on this evidence."]


@pytest.mark.parametrize(
    ("selection", "influence", "answer"),
    [
        (
            "negative",
            "positive",
            "On this evidence, agents choose similar others and move towards those they are tied to.",
        ),
        (
            "positive",
            "none found",
            "On this evidence, agents choose dissimilar others. There is no sign that agents move towards "
            "those they are tied to.",
        ),
        (
            "cannot tell",
            "cannot tell",
            "The data cannot tell whether agents choose similar others or move towards those they are tied "
            "to.",
        ),
    ],
)
def test_the_opening_answer_reads_the_verdicts_alone(study, selection, influence, answer):
    results = {name: study.result(name) for name in ("selection", "influence")}
    used = results["selection"].tidy().filter(method="adjusted")["n_events"][-1]
    for name, verdict in (("selection", selection), ("influence", influence)):
        results[name] = replace(
            results[name], table=results[name].table.with_columns(verdict=pl.lit(verdict))
        )
    [opening] = summary(Context(study.folder.manifest(), results, False))
    assert opening.answer == answer
    assert "600 agents, over 16 weeks" in opening.basis and f"{used:,} new ties" in opening.basis


def test_the_references_are_the_works_that_the_page_cites(study):
    text, listed = html.unescape((study.path / "report.html").read_text()).split("<h2>References</h2>")
    cited = set(re.findall(r"(?:\(|; )([A-Z][A-Za-z,. ]+ (?:19|20)\d\d)(?=[;)])", text))
    assert len(cited) > 8 and "A tie is a follow" in text
    assert set(re.findall('"reference">(.*?)</p>', listed)) == {WORKS[citation] for citation in cited}


def test_a_null_band_holds_95_percent_of_normal_draws(study):
    result = study.result("homophily")
    rows = result.tidy().filter(direction="directed", null_model="configuration")
    heights = result.plot(Figure().subplots()).collections[0].get_paths()[0].vertices[:, 1]
    assert heights.max() == pytest.approx((rows["null_mean"] + 1.96 * rows["null_sd"]).max())


@pytest.mark.slow
def test_a_study_of_replies_in_28_day_periods_never_speaks_of_weeks_or_follows(tmp_path):
    study = chirplab.Study(tmp_path / "study")
    logs = chirplab.simulate_forum(threads=300, agents=60).write(tmp_path / "logs")
    study.load(**logs, period=28, scores_trait="weekly_mood")
    study.analyze(nulls=2)
    exports = study.path / "exports"
    text = re.sub("<[^>]*>", " ", study.report().read_text())
    text += "".join(file.read_text() for file in [*exports.glob("*.csv"), *exports.glob("*.tex")])
    text = re.sub(r"weekly.mood|\\label\{.*\}", "own", text)
    assert " of 28 days" in text and "scores of own" in text
    assert not re.findall(r"(?i).{0,30}(?:week|followe|follows\b|follow-).{0,30}", text)


@pytest.mark.external
def test_the_exported_tables_compile_fit_the_line_and_can_be_referred_to(study, tmp_path):
    tables = [file.read_text() for file in (study.path / "exports").glob("*.tex")]
    log = compile_tables(tmp_path, [*tables, r"\ref{tab:selection} \ref{tab:influence}"])
    assert len(tables) > 8 and "Overfull" not in log


def test_nothing_is_claimed_where_nothing_was_planted(tmp_path):
    study = scored_study(tmp_path, selection=0, influence=0, communities=1, popularity_by_extremity=0.8)
    study.analyze(nulls=19, only=["homophily", "selection", "influence"])
    assert set(answers(study)[:3]) <= {"No consistent sign of it.", "No sign of it.", findings.CANNOT_TELL}
    _, evidence = findings.selection(study.result("selection"), NO_CHECKS)
    assert "Do not rely on that alone" in evidence


def test_too_few_draws_are_not_taken_for_an_absence_of_homophily(study):
    result = study.result("homophily")
    assert findings.homophily(replace(result, settings={"nulls": 5}), None)[0] == "Not tested."


@pytest.mark.parametrize(("reliability", "answer"), [(None, "No sign of it."), (0.5, findings.CANNOT_TELL)])
def test_noisy_scores_are_not_taken_for_an_absence_of_influence(reliability, answer):
    platform = chirplab.simulate(agents=1000)
    influence = chirplab.estimate_influence(platform.follows, platform.scores, None, reliability=reliability)
    assert findings.influence(influence, NO_CHECKS)[0] == answer


def test_the_page_states_the_stored_numbers_and_settings(study):
    text = html.unescape((study.path / "report.html").read_text())
    selection = study.result("selection").tidy().filter(method="adjusted").row(-1, named=True)
    assert f"rate of a new tie by {selection['ratio']:.2f}" in text
    assert "19 draws a week" in text
    assert f"chirplab {chirplab.__version__}" in text
    assert f"polars {pl.__version__}" in text


def test_every_figure_has_a_caption_and_every_export_exists(study):
    page = (study.path / "report.html").read_text()
    assert page.count("<figure>") == page.count("<figcaption>") == 11
    linked = set(re.findall('href="exports/([^"]+)"', page))
    assert linked == set(json.loads((study.path / "exports" / "files.json").read_text()))
    assert all((study.path / "exports" / name).stat().st_size for name in linked)
    assert "<script" not in page
    exported = pl.read_csv(study.path / "exports" / "selection.csv")
    assert exported["estimate"].to_list() == study.result("selection").tidy()["estimate"].to_list()


@pytest.mark.parametrize("hidden", [False, True])
def test_names_can_be_hidden(study, hidden):
    from chirplab.report.descriptions import scores_section

    context = Context(study.folder.manifest(), {"dynamics": study.result("dynamics")}, hidden)
    [heat_map] = [block for block in scores_section(context) if block.name == "most-active"]
    ax = Figure(figsize=(6.7, heat_map.height)).subplots()
    heat_map.draw(ax)
    assert any("<b>" in label.get_text() for label in ax.get_yticklabels()) != hidden
    assert ax.get_xticklabels()[0].get_text() == "1\n2024-01-01"
    exports = [file for file in (study.path / "exports").iterdir() if file.suffix in (".csv", ".tex")]
    assert not any("x^" in file.read_text() for file in exports)


@pytest.mark.parametrize("with_scores", [False, True])
def test_the_thinnest_study_still_gets_a_report(tmp_path, with_scores):
    study = chirplab.Study(tmp_path)
    scores = pl.DataFrame({"agent": ["a", "b"], "week": 1, "score": 50}) if with_scores else None
    study.load(
        follows=pl.DataFrame({"follower": ["a"], "followee": ["b"], "time": ["2024-01-03"]}), scores=scores
    )
    study.analyze()
    page = study.report().read_text()
    assert page.count(findings.CANNOT_TELL) == (4 if with_scores else 0)
    assert ("Structure alone." in page) != with_scores


def test_text_stays_text_in_spreadsheets():
    table = pl.DataFrame({"=name": ["=1+1", " @x", "-2", "plain"], "value": [-1.5, 0, 1, None]})
    rows = list(csv.reader(csv_text(table).removeprefix("\ufeff").splitlines()))
    assert rows == [["'=name", "value"], ["'=1+1", "-1.5"], ["' @x", "0.0"], ["'-2", "1.0"], ["plain", ""]]


def test_a_new_page_removes_only_the_exports_of_the_old_one(tmp_path):
    (tmp_path / "exports").mkdir()
    (tmp_path / "exports" / "mine.csv").touch()
    for name in ("old", "new"):
        write_report(tmp_path, page_files("", "", [Section("", [Table(name, "", pl.DataFrame({"a": [1]}))])]))
    assert {file.name for file in (tmp_path / "exports").iterdir()} == {
        "mine.csv",
        "new.csv",
        "new.tex",
        "files.json",
    }


@pytest.mark.external
@pytest.mark.parametrize("width", [1280, 375])
def test_the_page_loads_in_a_browser_with_no_errors_and_no_requests(study, width):
    from playwright.sync_api import sync_playwright

    address, requests, errors = (study.path / "report.html").as_uri(), [], []
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=quiet)
        page = browser.new_page(viewport={"width": width, "height": 800})
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: errors.append(message.text))
        page.on("pageerror", errors.append)
        page.goto(address)
        assert page.evaluate("[...document.images].filter(image => image.naturalWidth > 0).length") == 11
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert HOSTILE in page.inner_text("main")
    assert (requests, errors) == ([address], [])
