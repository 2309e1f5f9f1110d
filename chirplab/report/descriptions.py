"""The report's descriptive sections: data, network, scores, homophily and mixing."""

from collections.abc import Iterator
from functools import partial

import polars as pl
from matplotlib.axes import Axes

from chirplab.core.wording import counted
from chirplab.ingest.filters import describe
from chirplab.plots.colours import score_scale
from chirplab.report.context import NULL_NAMES, Context
from chirplab.report.methods import tie_definition
from chirplab.report.page import Block, Figure, Table
from chirplab.store.describe import describe_texts
from chirplab.store.manifest import Ties

NULL_BANDS = "Bands show the mean of the null networks, plus and minus one standard deviation."
NULLS_KEEP = {
    "configuration": "The configuration null keeps each agent's number of ties.",
    "joint_degree": "The joint-degree null keeps who links to whom by degree.",
    "block": "The block null keeps the ties between communities.",
    "permutation": "The permutation null keeps the ties and shuffles the scores.",
}
TIE_ROWS = {"interactions": "weekly contact", "snapshots": "tie observation"}
HEADLINE_MEASURES = {
    "nodes": "Agents",
    "edges": "Ties",
    "density": "Density",
    "reciprocity": "Reciprocity",
    "clustering": "Clustering",
    "mean_distance": "Mean distance",
}


def data_section(context: Context) -> Iterator[Block]:
    manifest = context.manifest
    sizes = [counted(manifest.agents, "agent"), counted(manifest.weeks, "week")]
    sizes += [
        counted(manifest.tables[table].rows, noun)
        for table, noun in (("documents", "document"), ("follows", TIE_ROWS.get(manifest.ties.kind, "tie")))
        if table in manifest.tables
    ]
    text = f"The study holds {', '.join(sizes)}."
    if "documents" in manifest.tables:
        text += " A document is one agent's posts of one week."
    if manifest.ties != Ties():
        text = " ".join([text, *tie_definition(manifest.ties)])
    yield text + (f" Filters: {describe(manifest.filters)}." if manifest.filters else "")
    if cleaning := " ".join(describe_texts(manifest)):
        yield cleaning
    funnel = [
        ("Ties" if log == "follows" and manifest.ties != Ties() else log.capitalize(), fate, count)
        for log, rows in manifest.funnels.items()
        for fate, count in (
            ("came in", rows.rows_in),
            *((f"dropped: {reason}", count) for reason, count in rows.dropped.items()),
            ("kept", rows.kept),
        )
    ]
    yield Table(
        "funnel",
        "What became of each log's rows.",
        pl.DataFrame(funnel, ["Log", "Fate", "Rows"], orient="row"),
    )
    dropped = [
        (name, reason, count)
        for name in context.results
        if (result := context.get(name)) and not name.startswith("network-")
        for reason, count in result.dropped.items()
        if count
    ]
    if dropped:
        table = pl.DataFrame(dropped, ["Analysis", "Left out", "Count"], orient="row")
        yield Table("left-out", "What each analysis left out.", table, folded=True)


def homophily_section(context: Context) -> Iterator[Block]:
    if not (result := context.get("homophily")):
        return

    directions = result.table["direction"].unique(maintain_order=True).to_list() or [None]

    def draw(*axes: Axes) -> None:
        for ax, direction in zip(axes, directions, strict=True):
            result.plot(ax, direction)
        for ax in axes[1:]:
            ax.legend([], [])

    weights = ", each tie counting by its weight" if "weights" in result.settings else ""
    nulls = " ".join(NULLS_KEEP[model] for model in result.settings["null_models"])
    yield Figure(
        "assortativity",
        f"Weekly assortativity: the correlation of {context.trait} between the "
        f"two ends of a tie{weights}. {NULL_BANDS} {nulls}",
        context.dated(draw),
        (len(directions), 1),
        1 + 2 * len(directions),
    )
    shown = result.table.select(
        Week="week",
        Direction="direction",
        Null=pl.col("null_model").replace(NULL_NAMES),
        Observed="observed",
        **{"Null mean": "null_mean", "Null SD": "null_sd", "p": "p_value", "Ties kept": "share_kept"},
        Note=pl.col("note").fill_null(""),
    )
    yield Table("homophily", "Weekly assortativity against each null.", shown, result.table, folded=True)
    if topics := context.get("topics"):
        caption = (
            "Style, or just topic? Agents who are tied write about the same things, "
            "so any text score can look assortative."
        )
        yield Figure("topics", f"{caption} {topics.conclusion}", topics.plot, height=2.6)


def scores_section(context: Context) -> Iterator[Block]:
    if result := context.get("dynamics"):
        caption = (
            f"The weekly mean of {context.scale}, "
            "plus and minus one standard deviation. Silent weeks are not filled."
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
        shown = result.table.select(Week="week", Agents="agents", Mean="mean", SD="sd", Median="median")
        yield Table("scores-by-week", "Scores by week.", shown, result.table, folded=True)
    if result := context.get("reliability"):
        caption = (
            f"Is change just noise? Two halves of each sampled document, scored apart. {result.conclusion}"
        )
        yield Figure("reliability", caption, result.plot)
        shown = result.table.select(
            Measure=pl.col("measure").str.replace_all("_", " "),
            Value="value",
            **{"95% low": "ci_low", "95% high": "ci_high"},
            Documents="documents",
        )
        yield Table(
            "reliability",
            "Split-half reliability, with the Spearman-Brown correction.",
            shown,
            result.table,
            folded=True,
        )


def network_section(context: Context) -> Iterator[Block]:
    drawings = {
        drawing.settings["week"]: drawing
        for name in ("network-early", "network-late")
        if (drawing := context.get(name))
    }
    for week, drawing in drawings.items():
        values = drawings[max(drawings)].table["value"].drop_nulls().to_numpy()
        scale = score_scale(values, None) if len(values) else None  # one scale, so that the two compare
        colour = f", coloured by {context.scale}" if "scorer" in drawing.settings else ""
        name = "network-late" if week == max(drawings) else "network-early"
        yield Figure(
            name,
            f"The network in {context.week(week)}{colour}. {drawing.caption}",
            partial(drawing.plot, limits=scale and (scale.vmin, scale.vmax)),
            height=4.6,
        )
    if not (result := context.get("structure")):
        return
    directed = result.settings["directed"]
    measured = [measure for measure in HEADLINE_MEASURES if measure in result.settings["measures"]]
    measured = [measure for measure in measured if directed or measure != "reciprocity"]
    once = " Each tie counts once, whatever its weight." if "weights" in result.settings else ""
    paths = (
        "Clustering ignores direction; distances are within the largest strongly connected component."
        if directed
        else "Distances are within the largest component."
    )
    if drawn := [measure for measure in measured if measure not in ("nodes", "edges")]:
        yield Figure(
            "structure",
            f"The network's shape by week. {NULL_BANDS} {paths}{once}",
            context.dated(
                lambda *axes: [result.plot(ax, measure) for ax, measure in zip(axes, drawn, strict=True)]
            ),
            (len(drawn), 1),
            0.5 + 1.7 * len(drawn),
        )
    sides = ("in", "out") if directed else ("out",)
    degrees = (
        "distributions of ties received (in-degree) and sent (out-degree)"
        if directed
        else "distribution of ties per agent"
    )
    yield Figure(
        "degrees",
        f"The {degrees}, on logarithmic axes.{once}",
        lambda *axes: [result.plot_degrees(ax, side) for ax, side in zip(axes, sides, strict=True)],
        (1, len(sides)),
    )
    by_week = result.table.pivot("measure", index="week", values="observed", aggregate_function="first")
    shown = by_week.select(
        pl.col("week").alias("Week"),
        *(
            pl.col(measure)
            .cast(pl.Int64 if measure in ("nodes", "edges") else pl.Float64)
            .alias(HEADLINE_MEASURES[measure])
            for measure in measured
        ),
    )
    yield Table(
        "structure",
        f"Structure by week. The CSV has every measure, with its nulls.{once}",
        shown,
        result.table,
        folded=True,
    )


def mixing_section(context: Context) -> Iterator[Block]:
    for name, result in context.results.items():
        if name.startswith("mixing-"):
            by = result.settings["by"]
            weights = ", each tie counting by its weight" if "weights" in result.settings else ""
            yield Figure(
                name,
                f"Mixing by {by}{weights}. The band shows the mean after shuffling {by} among the agents, "
                "plus and minus one standard deviation.",
                context.dated(result.plot),
            )
            shown = result.table.filter(week=pl.col("week").max()).select(
                Measure=pl.col("measure").str.replace_all("_", " "),
                Value="value",
                Shuffled="null_mean",
                p="p_value",
                Note=pl.col("note").fill_null(""),
            )
            yield Table(
                name, f"Mixing by {by} in the last week. The CSV has every week.", shown, result.table
            )
