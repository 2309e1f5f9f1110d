"""The report's sections on selection and influence."""

from collections.abc import Iterator

import polars as pl

from chirplab.report.context import METHOD_NAMES, Context, Row, panels, sentence, window_name
from chirplab.report.controls import given
from chirplab.report.numbers import BLANK, interval, number, p_value, ratio_interval, with_error
from chirplab.report.page import Block, Figure, Table

STARS = {0.001: "***", 0.01: "**", 0.05: "*"}
SELECTION_ASSUMES = (
    "The association says whether similar agents tie more, for whatever reason. The adjusted estimate asks "
    "whether agents tie when their scores are closer than usual, so nothing that lastingly draws two agents "
    "together can pass for it. It assumes that ties respond to last week's scores, and that no passing event "
    "both moves two particular agents' scores together and makes them tie. Choosing by a long-standing "
    "reputation shows only in the association. The published STERGM is an association too, and further "
    "assumes that all agents are equally active and equally popular."
)
LOPSIDED = "An adjusted interval allows for noise in the scores, so it need not be symmetric."
ESTIMATORS = {"adjusted": "The adjusted estimate", "ols": "The published OLS", "iv": "The published IV"}


def selection_section(context: Context) -> Iterator[Block]:
    if not (result := context.get("selection")):
        return
    yield Figure(
        "selection",
        f"Selection{given(result)}, with 95% intervals. A ratio below 1 means that a wider gap between two "
        "agents' scores makes a new tie between them less likely. Very wide intervals run off the axes.",
        context.dated(result.plot),
    )
    yield SELECTION_ASSUMES
    if "guards" in result.details:
        yield " ".join(result.tidy("guards")["note"].drop_nulls())
    rows = result.table.filter(term="absdiff").to_dicts()
    whole = list({row["method"]: row for row in rows}.values())
    unit = "standard deviation" if result.settings["standardize"] else "point"
    ended = ", or for persistence ended" * ("persistence" in result.settings["methods"])
    reading = (
        f"The estimate is the log of the ratio for each {unit} of the gap, with its standard error in "
        f"brackets. A negative one means that similar agents tie more. N counts the ties that began{ended}. "
        f"{LOPSIDED}"
    )
    yield Table(
        "selection",
        f"Selection on the score gap{given(result)}, for the whole period. {reading} The CSV has every term "
        "and window.",
        _frame([_selection_row(row, "p", "p_value") for row in whole]).drop("Weeks"),
        result.table,
    )
    if windows := [row for row in rows if row not in whole]:
        yield Table(
            "selection-windows",
            f"Selection by window, with p corrected for the number of windows. {reading}",
            _frame([_selection_row(row, "Holm p", "p_holm") for row in windows]),
            result.table.filter(term="absdiff"),
            folded=True,
        )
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
            panels(result.plot_goodness, statistics),
            (len(statistics) // 2, 2),
            2.75 * len(statistics) / 2,
        )


def _selection_row(row: Row, p_heading: str, p_column: str) -> Row:
    return {
        "Method": METHOD_NAMES[row["method"]],
        "Weeks": window_name(row),
        "Estimate (SE)": with_error(row["estimate"], row["std_error"]),
        "Ratio": number(row["ratio"]),
        "Its 95% interval": ratio_interval(row),
        p_heading: p_value(row[p_column]),
        "N": row["n_events"],
        "Verdict": row["verdict"],
    }


def influence_section(context: Context) -> Iterator[Block]:
    if not (result := context.get("influence")):
        return
    unit = "standard deviations" if result.settings["standardize"] else "score points"
    yield Figure(
        "influence",
        f"Influence{given(result)}, in {unit}, with 95% intervals. Above 0, agents move towards their "
        "partners. A hollow marker on a dotted line has an unbounded interval; very wide intervals run off "
        "the axes.",
        context.dated(result.plot),
    )
    for (method,), rows in result.tidy("assumptions").group_by("method", maintain_order=True):
        yield (
            f"{ESTIMATORS[method]} rests on these assumptions. {' '.join(map(sentence, rows['assumption']))}"
        )

    fits = {(row["method"], row["term"], window_name(row)): row for row in result.table.to_dicts()}
    windows = list(dict.fromkeys(window for *_, window in fits))
    reading = (
        f"Effects are in {unit}, with standard errors in brackets. N counts changes in an agent's score."
    )
    whole = [
        {
            "Method": METHOD_NAMES[method],
            "Peer (SE)": _with_error(peer := fits[method, "peer", windows[-1]]),
            "95% interval": interval(peer["ci_low"], peer["ci_high"]),
            "p": p_value(peer["p_value"]),
            "Self (SE)": _with_error(fits[method, "self", windows[-1]]),
            "N": peer["n_obs"],
            "Agents": peer["n_agents"],
            "Verdict": peer["verdict"] or "",
        }
        for method in ESTIMATORS
    ]
    yield Table(
        "influence",
        f"Influence{given(result)}, for the whole period. Peer is the effect of the partners' mean score, "
        f"and self that of an agent's own last score. {reading} {LOPSIDED}",
        _frame(whole),
        result.table,
    )
    noise = {window_name(row): row["noise_share"] for row in result.tidy("guards").to_dicts()}
    adjusted = [
        {
            "Weeks": window,
            "Peer (SE)": _with_error(peer := fits["adjusted", "peer", window]),
            "95% interval": interval(peer["ci_low"], peer["ci_high"]),
            "Holm p": p_value(peer["p_holm"]),
            "F": number(peer["conditional_f"], 1),
            "Noise": BLANK if noise[window] is None else f"{noise[window]:.0%}",
            "Placebo p": p_value(peer["placebo_p"]),
            "N": peer["n_obs"],
            "Verdict": peer["verdict"],
        }
        for window in windows
    ]
    yield Table(
        "influence-adjusted",
        f"Adjusted influence by window, with its checks; the last row is the whole period. {reading} The "
        "Anderson-Rubin interval holds even when the first-stage F is small. Noise is its share of a week's "
        "random movement. The placebo sets the rest of an agent's community beside its partners.",
        _frame(adjusted),
        result.table.filter(method="adjusted"),
        folded=True,
    )
    published = [
        {
            "Method": method.upper(),
            "Weeks": window,
            "Self (SE)": _starred(fits[method, "self", window]),
            "Peer (SE)": _starred(peer := fits[method, "peer", window]),
            "F": number(peer["first_stage_f"], 1),
            "F, iid": number(peer["first_stage_f_iid"], 1),
            "Wu-Hausman p": p_value(peer["wu_hausman_p"]),
            "N": peer["n_obs"],
        }
        for method in ("ols", "iv")
        for window in windows
    ]
    yield Table(
        "influence-published",
        f"The published influence estimators by window. {reading} Errors and the first-stage F are "
        "clustered by agent. * p < 0.05, ** p < 0.01, *** p < 0.001, uncorrected.",
        _frame(published),
        result.table.filter(pl.col("method") != "adjusted"),
        folded=True,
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


def _with_error(row: Row, stars: str = "") -> str:
    return with_error(row["estimate"], row["std_error"], stars)


def _starred(row: Row) -> str:
    p = 1 if row["p_value"] is None else row["p_value"]
    return _with_error(row, next((stars for level, stars in STARS.items() if p < level), ""))


def _frame(rows: list[Row]) -> pl.DataFrame:
    return pl.DataFrame(rows, infer_schema_length=None)
