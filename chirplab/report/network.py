"""The report's section on the network's shape."""

from collections.abc import Iterator
from functools import partial

import polars as pl

from chirplab.plots.colours import score_scale
from chirplab.report.context import NULL_BANDS, Context, panels, some_weeks
from chirplab.report.page import Block, Figure, Table

HEADLINE_MEASURES = {
    "nodes": "Agents",
    "edges": "Ties",
    "density": "Density",
    "reciprocity": "Reciprocity",
    "clustering": "Clustering",
    "mean_distance": "Mean distance",
}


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
            context.dated(panels(result.plot, drawn)),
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
        panels(result.plot_degrees, sides),
        (1, len(sides)),
    )
    rows, thinned = some_weeks(result.table)
    by_week = rows.pivot("measure", index="week", values="observed", aggregate_function="first")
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
        f"Structure by week.{once}{thinned} Every measure and its nulls are in the CSV.",
        shown,
        result.table,
        folded=True,
    )
