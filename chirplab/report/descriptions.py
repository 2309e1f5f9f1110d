"""The report's descriptive sections on homophily, scores and mixing."""

from collections.abc import Iterator
from functools import partial

import polars as pl
from matplotlib.axes import Axes

from chirplab.core.results import Result
from chirplab.core.wording import counted, listed
from chirplab.report.context import NULL_BANDS, NULL_NAMES, Context, panels, sentence, some_weeks
from chirplab.report.page import Block, Figure, Table
from chirplab.report.vocabulary import as_name

NULLS_KEEP = {
    "configuration": "The configuration null keeps each agent's number of ties.",
    "joint_degree": "The joint-degree null keeps who links to whom by degree.",
    "block": "The block null keeps the ties between communities.",
    "permutation": "The permutation null keeps the ties and shuffles the scores.",
}
MOST_NOTES = 3


def homophily_section(context: Context) -> Iterator[Block]:
    if not (result := context.get("homophily")):
        return

    directions = result.table["direction"].unique(maintain_order=True).to_list() or [None]
    weights = ", each tie counting by its weight" if "weights" in result.settings else ""
    nulls = " ".join(NULLS_KEEP[model] for model in result.settings["null_models"])
    yield Figure(
        "assortativity",
        f"Weekly assortativity: the correlation between the scores at the "
        f"two ends of a tie{weights}. {NULL_BANDS} {nulls}",
        context.dated(panels(result.plot, directions)),
        (len(directions), 1),
        1 + 2 * len(directions),
    )
    notes = (
        result.table.drop_nulls("note")
        .group_by("note", maintain_order=True)
        .agg(
            pl.col("null_model").replace(NULL_NAMES).unique(maintain_order=True),
            weeks=pl.col("week").n_unique(),
        )
    )
    for note, models, weeks in (
        notes.sort("weeks", descending=True, maintain_order=True).head(MOST_NOTES).rows()
    ):
        which = f", for the {listed(models, 'or')} null" * (len(models) < len(result.settings["null_models"]))
        yield sentence(f"In {counted(weeks, 'week')}{which}: {note}")
    rows, thinned = some_weeks(result.table, 13)
    shown = rows.select(
        Week="week",
        Direction="direction",
        Null=pl.col("null_model").replace(NULL_NAMES),
        Observed="observed",
        **{"Null mean": "null_mean", "Null SD": "null_sd", "p": "p_value", "N": "edges"},
    )
    caption = f"Weekly assortativity against each null. N counts ties.{thinned}"
    yield Table("homophily", caption, shown, result.table, folded=True)
    if topics := context.get("topics"):
        caption = (
            "Style, or just topic? Agents who are tied write about the same things, "
            "so any text score can look assortative."
        )
        yield Figure("topics", f"{caption} {topics.conclusion}", topics.plot, height=2.6)


def scores_section(context: Context) -> Iterator[Block]:
    if result := context.get("dynamics"):
        caption = (
            f"The mean {context.scale} in each week. The band is one standard deviation either side, and "
            "shows how agents differ, not the error of the mean. Silent weeks are not filled."
        )
        yield Figure("mean-score", caption, context.dated(result.plot))
        agents = result.tidy("most_active")["agent"].n_unique()
        yield Figure(
            "most-active",
            f"Weekly scores of the {counted(agents, 'most active agent')}, ranked by "
            f"{result.settings['ranked_by']}. A white cell is a week without a score.",
            context.dated(partial(result.plot_agents, show_names=not context.hide_names)),
            height=4.5 if context.hide_names else max(3.3, 1 + 0.078 * agents),
        )
        rows, thinned = some_weeks(result.table)
        shown = rows.select(Week="week", Mean="mean", SD="sd", Median="median", N="agents")
        caption = f"Scores by week. N counts the agents with a score.{thinned}"
        yield Table("scores-by-week", caption, shown, result.table, folded=True)
    if result := context.get("reliability"):
        caption = (
            f"Is change just noise? Two halves of each sampled document, scored apart. {result.conclusion}"
        )
        yield Figure("reliability", caption, result.plot)
        shown = result.table.select(
            Measure=pl.col("measure").str.replace_all("_", " "),
            Value="value",
            **{"95% low": "ci_low", "95% high": "ci_high"},
            N="documents",
        )
        yield Table(
            "reliability",
            "Split-half reliability, with the Spearman-Brown correction. N counts documents.",
            shown,
            result.table,
            folded=True,
        )


def mixing_section(context: Context) -> Iterator[Block]:
    for name, result in context.results.items():
        if name.startswith("mixing-"):
            by = as_name(result.settings["by"])
            weights = ", each tie counting by its weight" if "weights" in result.settings else ""
            yield Figure(
                name,
                f"Mixing by {by}{weights}. The null shuffles {by} among the agents. {NULL_BANDS}",
                context.dated(partial(_draw_mixing, result)),
            )
            last = result.table.filter(week=pl.col("week").max())
            shown = last.select(
                Measure=pl.col("measure").str.replace_all("_", " "),
                Value="value",
                **{"Null mean": "null_mean", "Null SD": "null_sd", "p": "p_value"},
                Note=pl.col("note").fill_null(""),
            )
            caption = (
                f"Mixing by {by} in the last week, against "
                f"{counted(result.settings['permutations'], 'shuffle')}. The CSV has every week."
            )
            yield Table(name, caption, shown, result.table)


def _draw_mixing(result: Result, ax: Axes) -> None:
    result.plot(ax).set_ylabel(ax.get_ylabel().partition(" by ")[0])  # the caption names the attribute
