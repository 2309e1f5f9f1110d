"""A study's report."""

from collections.abc import Callable, Iterable, Iterator, Mapping

import polars as pl

from chirplab.core.results import Result
from chirplab.report.context import UNNAMED_TRAIT, Context
from chirplab.report.conversation import conversation_section
from chirplab.report.data import data_section
from chirplab.report.descriptions import homophily_section, mixing_section, scores_section
from chirplab.report.estimates import influence_section, selection_section
from chirplab.report.figures import EarlierFigures
from chirplab.report.findings import findings
from chirplab.report.methods import methods_section
from chirplab.report.network import network_section
from chirplab.report.numbers import interval
from chirplab.report.page import Block, Section, Table, page_files
from chirplab.report.references import references
from chirplab.report.sensitivity import calibration_section, robustness_section
from chirplab.report.summary import summary
from chirplab.report.words import words_section
from chirplab.store.manifest import Manifest


def study_report(
    name: str, manifest: Manifest, results: Mapping[str, Result], hide_names: bool, earlier: EarlierFigures
) -> dict[str, bytes]:
    """The files of the report on the manifest's main analysis."""
    context = Context(manifest, results, hide_names)
    parts: dict[str, Callable[[Context], Iterable[Block]]] = {
        "Findings": lambda context: [*summary(context), *findings(context)],
        "Planted truth": _truth_section,
        "Data": data_section,
        "Homophily": homophily_section,
        "Selection": selection_section,
        "Influence": influence_section,
        "Conversations": conversation_section,
        "Robustness": robustness_section,
        "Power and false positives": calibration_section,
        "Scores": scores_section,
        "Words": words_section,
        "Network": network_section,
        "Mixing": mixing_section,
        "Methods": methods_section,
    }
    sections = [Section(title, list(blocks(context))) for title, blocks in parts.items()]
    sections.append(
        Section("References", references(block for section in sections for block in section.blocks))
    )
    title = "Homophily, selection and influence" if context.scores else "The network's structure"
    if context.trait != UNNAMED_TRAIT:
        title += f": {context.trait}"
    subtitle = f"Study “{name}”." + " All of its data are simulated." * ("truth" in results)
    if context.scores:
        subtitle += f" Scores by {context.scorer}."
    return page_files(title, subtitle, sections, context.words, earlier.reuse_or_draw)


def _truth_section(context: Context) -> Iterator[Block]:
    if (truth := context.get("truth")) and "planted" in truth.table.columns:
        rows = [
            (effect, planted, adjusted, interval(low, high), published)
            for effect, planted, adjusted, low, high, published, _ in truth.table.iter_rows()
        ]
        yield Table(
            "truth",
            "The effects planted in the simulated platform, beside their whole-period estimates. Influence "
            "is "
            "in score points here. The published estimators are the STERGM and OLS.",
            pl.DataFrame(rows, ["Effect", "Planted", "Adjusted", "95% interval", "Published"], orient="row"),
            truth.table,
        )
