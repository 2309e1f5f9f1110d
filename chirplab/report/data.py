"""The report's section on what the study holds, and what was left out."""

from collections.abc import Iterator

import polars as pl

from chirplab.core.wording import counted, listed
from chirplab.ingest.filters import describe
from chirplab.report.context import Context
from chirplab.report.methods import tie_definition
from chirplab.report.page import Block, Table
from chirplab.store.describe import describe_texts
from chirplab.store.manifest import Ties

TIE_ROWS = {"interactions": "pair-week", "snapshots": "tie observation"}


def data_section(context: Context) -> Iterator[Block]:
    manifest = context.manifest
    sizes = [counted(manifest.agents, "agent")]
    sizes += [
        counted(manifest.tables[table].rows, noun)
        for table, noun in (("documents", "document"), ("follows", TIE_ROWS.get(manifest.ties.kind, "tie")))
        if table in manifest.tables
    ]
    text = f"The study holds {listed(sizes)}, over {context.span}."
    if "documents" in manifest.tables:
        text += " A document is one agent's posts of one week."
    if manifest.ties.kind == "interactions":
        text += " A pair-week is a week in which one agent had contact with another."
    if manifest.ties != Ties():
        text = " ".join([text, *tie_definition(manifest.ties)])
    yield text + (f" Filters: {describe(manifest.filters)}." if manifest.filters else "")
    if cleaning := " ".join(describe_texts(manifest)):
        yield cleaning
    of_ties = "Replies" if manifest.ties.from_replies else "Follows" if manifest.ties == Ties() else "Ties"
    funnel = [
        (of_ties if log == "follows" else log.capitalize(), fate, count)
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
