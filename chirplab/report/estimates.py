"""The report's sections on selection and influence."""

from collections.abc import Iterator
from functools import partial

import polars as pl
from matplotlib.axes import Axes

from chirplab.report.context import METHOD_NAMES, Context, Row, sentence, window_name
from chirplab.report.numbers import interval, number, p_value
from chirplab.report.page import Block, Figure, Table
from chirplab.selection.result import SelectionResult

STARS = {0.001: "***", 0.01: "**", 0.05: "*"}
SELECTION_ASSUMES = (
    "The association says whether similar agents tie more, for whatever reason. The adjusted estimate asks "
    "whether agents tie when their scores are closer than usual, so nothing that lastingly draws two agents "
    "together can pass for it. It assumes that ties respond to last week's scores, and that no passing event "
    "both moves two particular agents' scores together and makes them tie. Choosing by a long-standing "
    "reputation shows only in the association. The published STERGM is an association too, and further "
    "assumes that all agents are equally active and equally popular."
)
ESTIMATORS = {"adjusted": "The adjusted estimate", "ols": "The published OLS", "iv": "The published IV"}


def selection_section(context: Context) -> Iterator[Block]:
    if not (result := context.get("selection")):
        return
    yield Figure(
        "selection",
        "Selection by window, with 95% intervals. A ratio below 1 means that a wider gap between two agents' "
        "scores makes a new tie between them less likely.",
        context.dated(result.plot),
    )
    if "association" in result.settings["methods"]:
        yield SELECTION_ASSUMES
    if "guards" in result.details:
        yield " ".join(result.tidy("guards")["note"].drop_nulls())
    rows = result.table.filter(term="absdiff").with_columns(pl.col("ci_low", "ci_high").exp()).to_dicts()
    shown = [
        {
            "Method": METHOD_NAMES[row["method"]],
            "Weeks": window_name(row),
            "Ratio": row["ratio"],
            "95% interval": interval(row["ci_low"], row["ci_high"]),
            "p": p_value(row["p_value"]),
            "Holm p": p_value(row["p_holm"]),
            "Ties": row["n_events"],
            "Verdict": row.get("verdict", ""),
        }
        for row in rows
    ]
    caption = (
        "Selection on the score gap; a negative verdict means that similar agents tie more. Each method's "
        "last row is the whole period. The CSV has every term."
    )
    yield Table("selection", caption, _frame(shown), result.table)
    notes = [
        {"Method": METHOD_NAMES[row["method"]], "Weeks": window_name(row), "Note": row["note"]}
        for row in rows
        if row["note"]
    ]
    if notes:
        yield Table("selection-notes", "Cautions, and why a window cannot tell.", _frame(notes), folded=True)
    if "goodness" in result.details:
        statistics = result.tidy("goodness")["statistic"].unique(maintain_order=True).to_list()
        yield Figure(
            "selection-fit",
            "How well the STERGM fits: each week's new ties, against those simulated from the week before.",
            partial(_draw_goodness, result, statistics),
            (len(statistics) // 2, 2),
            2.75 * len(statistics) / 2,
        )


def _draw_goodness(result: SelectionResult, statistics: list[str], *axes: Axes) -> None:
    for ax, statistic in zip(axes, statistics, strict=True):
        result.plot_goodness(ax, statistic)
    for ax in axes[1:]:
        ax.legend([], [])


def influence_section(context: Context) -> Iterator[Block]:
    if not (result := context.get("influence")):
        return
    unit = "standard deviations" if result.settings["standardize"] else "score points"
    yield Figure(
        "influence",
        f"Influence by window, in {unit}, with 95% intervals. Above 0, agents move towards their partners. "
        "A hollow marker on a dotted line has an unbounded interval; very wide intervals run off the axes.",
        context.dated(result.plot),
    )
    for (method,), rows in result.tidy("assumptions").group_by("method", maintain_order=True):
        yield (
            f"{ESTIMATORS[method]} rests on these assumptions. {' '.join(map(sentence, rows['assumption']))}"
        )

    fits = {(row["method"], row["term"], window_name(row)): row for row in result.table.to_dicts()}
    windows = list(dict.fromkeys(window for *_, window in fits))
    noise = {window_name(row): row["noise_share"] for row in result.tidy("guards").to_dicts()}
    adjusted = [
        {
            "Weeks": window,
            "Self": fits["adjusted", "self", window]["estimate"],
            "Peer": (peer := fits["adjusted", "peer", window])["estimate"],
            "95% set": interval(peer["ci_low"], peer["ci_high"]),
            "Holm p": p_value(peer["p_holm"]),
            "F": number(peer["conditional_f"], 1),
            "Noise": number(noise[window], 2),
            "Placebo p": p_value(peer["placebo_p"]),
            "Changes": peer["n_obs"],
            "Verdict": peer["verdict"],
        }
        for window in windows
    ]
    yield Table(
        "influence-adjusted",
        f"Adjusted influence, in {unit}; the last row is the whole period. The Anderson-Rubin set holds even "
        "when the conditional first-stage F is small. Noise is its share of a week's random movement. The "
        "placebo puts the other members of an agent's community in place of its partners.",
        _frame(adjusted),
        result.table.filter(method="adjusted"),
    )
    published = [
        {"Weeks": window}
        | {
            f"{term.capitalize()} ({method.upper()})": _starred(fits[method, term, window])
            for method in ("ols", "iv")
            for term in ("self", "peer")
        }
        | {
            "F, clustered": number((iv := fits["iv", "peer", window])["first_stage_f"], 1),
            "F, iid": number(iv["first_stage_f_iid"], 1),
            "Wu-Hausman p": p_value(iv["wu_hausman_p"]),
        }
        for window in windows
    ]
    yield Table(
        "influence-published",
        f"The published influence estimators, in {unit}, laid out as the source paper's Table S4. "
        "* p < 0.05, ** p < 0.01, *** p < 0.001, uncorrected.",
        _frame(published),
        result.table.filter(pl.col("method") != "adjusted"),
    )
    notes = [
        {"Method": METHOD_NAMES[method], "Weeks": window, "Note": row["note"]}
        for (method, term, window), row in fits.items()
        if term == "peer" and row["note"]
    ]
    if notes:
        yield Table(
            "influence-notes", "Cautions, and why a window has no estimate.", _frame(notes), folded=True
        )


def _starred(row: Row) -> str:
    p = 1 if row["p_value"] is None else row["p_value"]
    return number(row["estimate"]) + next((stars for level, stars in STARS.items() if p < level), "")


def _frame(rows: list[Row]) -> pl.DataFrame:
    frame = pl.DataFrame(rows, infer_schema_length=None)
    return frame.drop("Note") if "Note" in frame.columns and (frame["Note"] == "").all() else frame
