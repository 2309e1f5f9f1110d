"""The page of a comparison."""

from collections.abc import Iterator
from functools import partial

import polars as pl
from matplotlib.axes import Axes

from chirplab.core.wording import counted, listed
from chirplab.report.comparison.estimates import QUESTIONS
from chirplab.report.comparison.result import StudyComparison
from chirplab.report.numbers import BLANK, interval, p_value
from chirplab.report.page import Block, Figure, Finding, Section, Table, page_files

READING = (
    "Negative selection or reply choice means that agents favour similar others. Positive influence or "
    "accommodation means that they move towards others. Two verdicts that differ do not show that the two "
    "effects differ, and sets of one study share their ties, so their estimates are not independent."
)


def comparison_page(comparison: StudyComparison) -> dict[str, bytes]:
    parts = {
        "Verdicts": _verdicts,
        "Are they comparable?": _comparability,
        "Estimates": _estimates,
        "Agreement": _agreement,
        "Data": _data,
    }
    sets = comparison.details["sets"]
    studies = [f"“{name}”" for name in sets["study"].unique(maintain_order=True)]
    subtitle = f"{counted(sets.height, 'set')} of scores from {listed(studies)}, as they were last analysed."
    if simulated := sets.filter("simulated")["study"].unique(maintain_order=True).to_list():
        subtitle += f" The data of {listed([f'“{name}”' for name in simulated])} are simulated."
    sections = [Section(title, list(blocks(comparison))) for title, blocks in parts.items()]
    return page_files(comparison.title, subtitle, sections)


def _verdicts(comparison: StudyComparison) -> Iterator[Block]:
    verdict, given = pl.col("verdict").fill_null(BLANK), pl.col("given")
    verdicts = comparison.table.select(
        Set="set",
        question=pl.col("question").replace({name: question.title for name, question in QUESTIONS.items()}),
        verdict=pl.concat_str(verdict, given, separator=", given ", ignore_nulls=True),
    ).pivot("question", index="Set", values="verdict")
    every_set = (
        comparison.details["sets"]
        .select(Set="set")
        .join(verdicts, on="Set", how="left", maintain_order="left")
    )
    caveat = " The sets differ in more than their scores: see below." * bool(comparison.differences())
    yield Table("verdicts", f"Each set's verdicts for the whole period.{caveat}", every_set)
    yield READING
    yield from comparison.problems()


def _comparability(comparison: StudyComparison) -> Iterator[Block]:
    for aspect, consequence, values in (differences := comparison.differences()):
        yield Finding(aspect, consequence, values)
    if comparison.table["set"].n_unique() == 1:
        yield "Only one set has estimates. Analyse another trait or scorer, or name another study."
    elif not differences:
        yield "The sets share their units, periods, kind of tie, filters and settings."


def _estimates(comparison: StudyComparison) -> Iterator[Block]:
    table = comparison.table
    panels = table.group_by("question", "unit", maintain_order=True).len()
    yield Figure(
        "estimates",
        "The adjusted estimates for the whole period, with 95% intervals. A hollow marker means that the "
        "data cannot tell, and an arrow that the interval runs on. Homophily is that of the last period, "
        "beside a grey 95% band of the null model that it differs from least.",
        partial(_draw, comparison, panels),
        (panels.height, 1),
        0.6 * panels.height + 0.3 * table.height,
    )
    shown = [
        {
            "Question": (question := QUESTIONS[row["question"]]).title,
            "Set": ", given ".join(filter(None, [row["set"], row["given"]])),
            "Estimate": row["estimate"],
            "SE": row["std_error"],
            "95% interval": interval(row["ci_low"], row["ci_high"]),
            "p": p_value(row["p_value"]),
            "Rests on": BLANK if row["n_obs"] is None else counted(row["n_obs"], question.counted),
            "Verdict": row["verdict"],
        }
        for row in table.to_dicts()
    ]
    units = [f"{QUESTIONS[question].title}: {unit}." for question, unit, _ in panels.rows()]
    caption = "The estimates, with their standard errors and the data behind them. " + " ".join(units)
    yield Table("estimates", caption, pl.DataFrame(shown, infer_schema_length=None), table)
    notes = table.drop_nulls("note").select(Question="question", Set="set", Note="note")
    if notes.height:
        yield Table("notes", "Cautions, and why the data cannot tell.", notes, folded=True)


def _draw(comparison: StudyComparison, panels: pl.DataFrame, *axes: Axes) -> None:
    grid = axes[0].get_gridspec()
    assert grid
    grid.set_height_ratios(panels["len"].to_list())
    for ax, (question, unit, _) in zip(axes, panels.rows(), strict=True):
        comparison.plot(ax, question, unit)


def _agreement(comparison: StudyComparison) -> Iterator[Block]:
    if (pairs := comparison.details["agreement"]).height:
        headings = [
            "First set",
            "Second set",
            "Scored by both",
            "Correlation",
            "Of ranks",
            "Within agents",
            "Second − first",
        ]
        yield Table(
            "agreement",
            "How closely the sets of one study agree on the same agents and periods. The correlation within "
            "agents says whether they see the same changes. Only scorers of one trait have a difference.",
            pairs.rename(dict(zip(pairs.columns, headings, strict=True))),
            pairs,
        )


def _data(comparison: StudyComparison) -> Iterator[Block]:
    sets = comparison.details["sets"]
    shown = sets.select(
        Study="study",
        Trait="trait",
        Scorer="scorer",
        Agents="n_agents",
        Periods="n_weeks",
        Ties="n_ties",
        Scores="n_scores",
    )
    yield Table("sets", "What each set rests on.", shown, sets)
