"""The report's section on the words behind the scores."""

from collections.abc import Iterator
from functools import partial

import polars as pl
from matplotlib.axes import Axes

from chirplab.core.wording import counted
from chirplab.plots.words import spelt_out
from chirplab.report.context import Context
from chirplab.report.numbers import number, p_value
from chirplab.report.page import Block, Figure, Table
from chirplab.scoring.words.result import FEWEST_AGENTS_IN_PUBLIC, WordsResult

TITLES = {"level": "High against low documents", "change": "Changes within agents"}
SHOWN, EXPORTED = 10, 100  # words on each side
METHOD = (
    "Words are ranked by weighted log-odds with an informative Dirichlet prior (Monroe, Colaresi and Quinn "
    "2008), and a word's z is never larger than the agreement between agents allows. These words go with the "
    "score; the scorer need not have used them."
)


def words_section(context: Context) -> Iterator[Block]:
    if not (whole := context.get("words")):
        return
    result = whole.without_names() if context.hide_names else whole
    contrasts = result.tidy("contrasts")
    yield " ".join([*map(_basis, contrasts.to_dicts()), METHOD])
    if context.hide_names:
        withheld = whole.top(SHOWN).join(result.table, on=["contrast", "word"], how="anti").height
        yield (
            f"Names are hidden, so possible names and words that fewer than {FEWEST_AGENTS_IN_PUBLIC} agents "
            f"use are left out. That removes {withheld or 'none'} of the strongest {whole.top(SHOWN).height}."
        )
    if result.table.is_empty():
        return
    drawn = result.table["contrast"].unique(maintain_order=True).to_list()
    yield Figure(
        "words",
        f"The words that most go with high and low scores of {context.scale}. A hollow bar could be chance, "
        "given the number of words tried.",
        partial(_draw, result, drawn),
        (1, len(drawn)),
        4.0,
    )
    shown = [
        {
            "Contrast": row["contrast"].capitalize(),
            "Word": spelt_out(row["word"]),
            "Log-odds": number(row["log_odds"], 2),
            "z": number(row["z"], 1),
            "Holm p": p_value(row["p_holm"]),
            "High side": f"{row['high_rate']:,.1f}",
            "Low side": f"{row['low_rate']:,.1f}",
            "Agents": row["n_agents"],
        }
        for row in result.top(SHOWN).to_dicts()
    ]
    yield Table(
        "words",
        "The strongest words, with their uses in 10,000 words on each side and the number of agents who use "
        f"them. The CSV has up to {EXPORTED} for each side.",
        pl.DataFrame(shown),
        result.top(EXPORTED).drop("may_be_name"),
        folded=True,
    )


def _basis(row: dict) -> str:
    if row["note"]:
        return f"{TITLES[row['contrast']]} cannot be compared. {row['note']}"
    high, low, agents = row["high_documents"], row["low_documents"], counted(row["n_agents"], "agent")
    if row["contrast"] == "level":
        return f"The {high:,} highest documents are set against the {low:,} lowest; {agents} wrote them."
    return (
        f"For changes within {agents}, {counted(high, 'document')} well above their author's own mean are "
        f"set against {low:,} well below it."
    )


def _draw(result: WordsResult, contrasts: list[str], *axes: Axes) -> None:
    for ax, contrast in zip(axes, contrasts, strict=True):
        result.plot(ax, contrast, SHOWN).set_title(TITLES[contrast])
