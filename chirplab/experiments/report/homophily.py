"""The part of an experiment's report on who is tied to whom."""

from collections.abc import Mapping
from functools import partial

import polars as pl
from matplotlib.axes import Axes

from chirplab.experiments.report.layout import (
    Block,
    Draw,
    first_few,
    headed,
    mean_and_error,
    panels,
    set_rows,
)
from chirplab.generation.published import published
from chirplab.plots.comparison import plot_sets
from chirplab.plots.generation import plot_tie_rates
from chirplab.plots.mixing import plot_pairs
from chirplab.plots.structure import label_of
from chirplab.plots.style import GREY
from chirplab.report.page import Figure, Table

MOST_ATTRIBUTES = 9
MOST_HEAT_MAPS = 12
MOST_HEAT_MAP_FIGURES = 4
MOST_RATE_ROWS = 12
MOST_PAIR_ROWS = 200
SMALLEST_DRAWN_SHARE = 0.05  # of the nodes; a smaller group's ratios are mostly noise
PAIR = ("set", "attribute", "from_group", "to_group")


def homophily_blocks(mixing: Mapping[str, pl.DataFrame], is_growth: bool) -> list[Block]:
    if not mixing:
        return []
    means = _over_networks(mixing["measures"].drop_nulls("value"), "value", "set", "attribute", "measure")
    if means.is_empty():
        return ["No network has ties, so there is no homophily to measure."]
    blocks: list[Block] = [
        _by_attribute(mixing["measures"], means, is_growth),
        Table(
            "homophily",
            "Mean homophily (standard error). Isolation and polarization compare the two largest groups.",
            mean_and_error(means, "measure", ["set", "attribute"]),
            means,
            folded=means.height > 120,
        ),
    ]
    real = published("real_homophily").filter(pl.col("attribute").is_in(means["attribute"].implode()))
    if not is_growth and real.height:
        shown = headed(real.with_columns(pl.Series("measure", map(label_of, real["measure"]))))
        caption = "For comparison, homophily in real networks, as Chang et al. collected it."
        blocks.append(Table("published_homophily", caption, shown, real, folded=True))
    return [
        *blocks,
        *_heat_maps(mixing["pairs"], is_growth),
        *_tie_rates(mixing["directed pairs"], is_growth),
    ]


def _over_networks(rows: pl.DataFrame, column: str, *keys: str) -> pl.DataFrame:
    value = pl.col(column)
    return rows.group_by(keys, maintain_order=True).agg(
        mean=value.mean(), std_error=value.std() / value.count().sqrt()
    )


def _by_attribute(values: pl.DataFrame, means: pl.DataFrame, is_growth: bool) -> Figure:
    measure, chance = ("assortativity", 0) if is_growth else ("cross_group_ratio", 1)

    def draw(attribute: str | None, ax: Axes) -> None:
        among = pl.lit(True) if attribute is None else pl.col("attribute") == attribute
        plot_sets(means.filter(among), values.filter(among), measure, None, ax)
        ax.axvline(chance, color=GREY, linewidth=0.8, zorder=0)
        ax.set_xlabel(label_of(attribute or "attribute_assortativity"))
        if attribute:
            every_panel = values.filter(measure=measure)["value"].drop_nulls().to_numpy()
            ax.update_datalim([(every_panel.min(), 0), (every_panel.max(), 0)])

    if is_growth:
        caption = (
            "Assortativity by each condition's attribute: 0 is chance, and 1 means no tie between groups."
        )
        draws = [partial(draw, None)]
    else:
        caption = "Ties between groups, as a multiple of chance; below 1 is homophily. "
        caption += "For a number such as age, the gap between friends as a multiple of chance."
        draws = [
            partial(draw, name) for name in means["attribute"].unique(maintain_order=True)[:MOST_ATTRIBUTES]
        ]
    return set_rows("homophily", caption, draws, means["set"].n_unique())


def _heat_maps(pairs: pl.DataFrame, is_growth: bool) -> list[Block]:
    """Growth has a panel for each condition, and friendship a figure for each."""
    means = pairs.group_by(PAIR, maintain_order=True).agg(pl.col("ties", "rate", "ratio").mean())
    figures: dict[str, dict[str, Draw]] = {}
    for (label, attribute), rows in means.group_by("set", "attribute", maintain_order=True):
        figure, title = ("", label) if is_growth else (f", under {label}", label_of(attribute))
        figures.setdefault(figure, {})[title] = partial(plot_pairs, _of_larger_groups(rows), False)
    blocks: list[Block] = []
    for place, (condition, maps) in enumerate(list(figures.items())[:MOST_HEAT_MAP_FIGURES], 1):
        drawn = dict(list(maps.items())[:MOST_HEAT_MAPS])
        caption = (
            f"Ties between each pair of groups as a multiple of chance, averaged over runs{condition}. "
            "Each panel has its own scale, and leaves out groups with under "
            f"{SMALLEST_DRAWN_SHARE:.0%} of the ends of ties. "
        )
        blocks.append(panels(f"group_pairs_{place}", caption + first_few(len(drawn), len(maps)), drawn, 2.3))
    caption = "The ratio for each pair of groups. The CSV file has every condition and row."
    shown = headed(means.select(*PAIR, "ratio").head(MOST_PAIR_ROWS))
    return [*blocks, Table("group_pairs", caption, shown, means, folded=True)]


def _of_larger_groups(pairs: pl.DataFrame) -> pl.DataFrame:
    """A row for every pair of the groups that are drawn, which are at least two."""
    groups = pairs.group_by("from_group", maintain_order=True).agg(pl.col("rate").sum())
    smallest = pl.min_horizontal(pl.col("rate").top_k(2).min(), SMALLEST_DRAWN_SHARE)
    kept = groups.filter(pl.col("rate") >= smallest).select("from_group")
    square = kept.join(kept.select(to_group="from_group"), how="cross", maintain_order="left_right")
    return square.join(pairs, ["from_group", "to_group"], "left", maintain_order="left")


def _tie_rates(pairs: pl.DataFrame, is_growth: bool) -> list[Block]:
    rates = _over_networks(pairs.drop_nulls("rate"), "rate", *PAIR).rename({"mean": "rate"})
    if rates.is_empty():
        return []
    caption = "The share of choices from each group to each, averaged over runs. The CSV file has every row."
    blocks: list[Block] = [
        Table("tie_rates", caption, headed(rates.head(MOST_PAIR_ROWS)), rates, folded=True)
    ]
    panel = pl.col("row").min().over("set", "attribute")
    binary = rates.with_row_index("row").filter(pl.len().over("set", "attribute") == 4)
    binary = binary.sort(panel, "from_group", "to_group")
    if not is_growth:
        binary = binary.with_columns(set=pl.format("{}: {}", "set", "attribute"))
    if total := binary.height // 4:
        shown = min(total, MOST_RATE_ROWS)
        caption = "Who chose whom, for attributes with two groups: the mean ± its standard error. "
        caption += first_few(shown, total)
        blocks.insert(
            0,
            Figure(
                "tie_rates",
                caption,
                partial(plot_tie_rates, binary.head(4 * shown)),
                height=0.9 + 0.55 * shown,
            ),
        )
    return blocks
