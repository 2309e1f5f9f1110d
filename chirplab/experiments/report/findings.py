"""What an experiment's report shows, gathered from its measured networks and its decisions."""

import json
from contextlib import suppress
from pathlib import Path

import polars as pl

from chirplab.core.errors import InputError
from chirplab.core.files import atomic_write
from chirplab.experiments.measures import CONDITION, ExperimentMeasures, Network
from chirplab.experiments.report.page import Findings, write_experiment_report
from chirplab.generation.choice.rule import ChoiceRule
from chirplab.structure.drawing.draw import NetworkDrawing, draw_network

MOST_DRAWINGS = 8


def write_report(measured: ExperimentMeasures) -> Path:
    """Write the report, and each fitted rule to a file that `weights` can name."""
    experiment, rules = measured.experiment, _rules(measured)
    for label, rule in rules.items():
        _save(
            rule, label, experiment.folder.rules / f"condition-{experiment.conditions.index(label) + 1}.toml"
        )
    first_runs = [network for network in measured.networks if network.place == 0][:MOST_DRAWINGS]
    crossed = [name for name in measured.factors if len(set(measured.levels(name).values())) > 1]
    factors = [*crossed, CONDITION] if len(measured.factors) > 1 else [CONDITION]
    findings = Findings(
        conditions=measured.records,
        runs=measured.runs,
        compared=measured.compared(),
        by_factor={name: measured.compared(name) for name in factors},
        has_own_reference=measured.reference is not None,
        degrees=measured.degrees,
        mixing=measured.mixing,
        rules=rules,
        topics=_topics(measured),
        drawings={network.condition: _drawing(network, measured) for network in first_runs},
    )
    return write_experiment_report(experiment.folder.report, findings)


def _rules(measured: ExperimentMeasures) -> dict[str, ChoiceRule]:
    """Fit each condition whose rule is not a classical one."""
    rules = {}
    for record in measured.records:
        if record["settings"]["rule"] in ("llm", "logit"):
            with suppress(InputError):  # the global method, or choosers who took everyone or nobody
                rules[record["label"]] = measured.experiment.choice_rule(record["label"])
    return rules


def _save(rule: ChoiceRule, label: str, path: Path) -> None:
    lines = [f"# Fitted to the condition {json.dumps(label)}"]
    lines += [f"{json.dumps(term, ensure_ascii=False)} = {weight}" for term, weight in rule.weights.items()]
    with atomic_write(path) as scratch:
        scratch.write_text("\n".join(lines) + "\n", "utf-8")


def _topics(measured: ExperimentMeasures) -> pl.DataFrame | None:
    """The share of classified reasons that rest on each topic."""
    tables = []
    for label in [record["label"] for record in measured.records if record["settings"].get("reasons")]:
        reasons = measured.experiment.decisions(label)["topics"].drop_nulls().explode().drop_nulls()
        counts = reasons.explode().drop_nulls().alias("topic").value_counts()
        tables.append(
            counts.sort("count", "topic", descending=True).select(
                pl.lit(label).alias("set"),
                "topic",
                share=pl.col("count") / len(reasons),
                reasons=len(reasons),
            )
        )
    return pl.concat(tables) if tables else None


def _drawing(network: Network, measured: ExperimentMeasures) -> NetworkDrawing:
    """Coloured by the attribute with the highest mean assortativity in the network's condition."""
    if measured.mixing:
        rows = measured.mixing["measures"].filter(set=network.condition, measure="assortativity")
        means = rows.drop_nulls("value").group_by("attribute").agg(pl.col("value").mean())
        if means.height:
            by = means.sort("value", "attribute")["attribute"][-1]
            return draw_network(network.with_isolates, network.people, by)
    return draw_network(network.with_isolates)
