"""The part of an experiment's report on who is tied to whom."""

from collections.abc import Mapping
from functools import partial

import polars as pl
from matplotlib.axes import Axes

from chirplab.generation.published import published
from chirplab.plots.comparison import plot_sets
from chirplab.plots.generation import plot_tie_rates
from chirplab.plots.mixing import plot_pairs
from chirplab.plots.structure import label_of
from chirplab.plots.style import GREY
from chirplab.report.experiment_layout import Block, first_few, headed, mean_and_error, panels, set_rows
from chirplab.report.page import Figure, Table

MOST_ATTRIBUTES = 9
MOST_HEAT_MAPS = 12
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
            "Mean homophily, with standard errors. Isolation and polarization compare the two largest groups.",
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
    return [*blocks, *_heat_maps(mixing["pairs"]), *_tie_rates(mixing["directed pairs"], is_growth)]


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
            reach = values.filter(measure=measure)["value"].to_numpy()
            ax.update_datalim([(value, 0) for value in reach if value == value])

    if is_growth:
        caption = (
            "Assortativity by each condition's attribute: 0 is chance, and 1 means no tie between groups."
        )
        draws = [partial(draw, None)]
    else:
        caption = "Ties between groups, as a multiple of chance; below 1 is homophily. For a number, the gap on ties."
        draws = [
            partial(draw, name) for name in means["attribute"].unique(maintain_order=True)[:MOST_ATTRIBUTES]
        ]
    return set_rows("homophily", caption, draws, means["set"].n_unique())


def _heat_maps(pairs: pl.DataFrame) -> list[Block]:
    means = pairs.group_by(PAIR, maintain_order=True).agg(pl.col("ties", "rate", "ratio").mean())
    maps = {}
    for (label, attribute), rows in means.group_by("set", "attribute", maintain_order=True):
        groups = rows.group_by("from_group", maintain_order=True).agg(pl.col("rate").sum())
        kept = groups.filter(
            pl.col("rate") >= min(SMALLEST_DRAWN_SHARE, groups["rate"].fill_null(0).top_k(2)[-1])
        )
        square = kept.select("from_group").join(
            kept.select(to_group="from_group"), how="cross", maintain_order="left_right"
        )
        square = square.join(rows, ["from_group", "to_group"], "left", maintain_order="left")
        maps[f"{label}: {attribute}" if attribute not in label else label] = partial(
            plot_pairs, square, False
        )
    drawn = dict(list(maps.items())[:MOST_HEAT_MAPS])
    caption = "Ties between each pair of groups as a multiple of chance, averaged over runs. Groups that hold under "
    caption += (
        f"{SMALLEST_DRAWN_SHARE:.0%} of the ends of ties are left out. {first_few(len(drawn), len(maps))}"
    )
    shown = headed(means.select(*PAIR, "ratio").head(MOST_PAIR_ROWS))
    return [
        panels("group_pairs", caption, drawn, 2.3),
        Table(
            "group_pairs",
            "The ratio for each pair of groups. The CSV file has every row.",
            shown,
            means,
            folded=True,
        ),
    ]


def _tie_rates(pairs: pl.DataFrame, is_growth: bool) -> list[Block]:
    rates = _over_networks(pairs.drop_nulls("rate"), "rate", *PAIR).rename({"mean": "rate"})
    caption = "The share of choices from each group to each, averaged over runs. The CSV file has every row."
    blocks: list[Block] = [
        Table("tie_rates", caption, headed(rates.head(MOST_PAIR_ROWS)), rates, folded=True)
    ]
    binary = rates.filter(pl.len().over("set", "attribute") == 4).sort(
        "from_group", "to_group", maintain_order=True
    )
    binary = (
        rates.select("set", "attribute")
        .unique(maintain_order=True)
        .join(binary, ["set", "attribute"], maintain_order="left_right")
    )
    if not is_growth:
        binary = binary.with_columns(set=pl.format("{}: {}", "set", "attribute"))
    if total := binary.height // 4:
        shown = min(total, MOST_RATE_ROWS)
        caption = "Who chose whom, for attributes with two groups: the mean ± its standard error. Unequal rates between "
        caption += f"groups mean that one side draws the other. {first_few(shown, total)}"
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
