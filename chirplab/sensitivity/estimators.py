"""Each estimator's whole-period answer to its main question."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import polars as pl

from chirplab.conversation.accommodation.estimate import estimate_accommodation
from chirplab.conversation.reply_choice.estimate import estimate_reply_choice
from chirplab.core.executor import Executor
from chirplab.core.progress import displayed_by
from chirplab.influence.estimate import estimate_influence
from chirplab.selection.estimate import estimate_selection
from chirplab.selection.terms import parse_terms
from chirplab.sensitivity.evidence import Evidence

Fit = dict[str, Any]  # plain values, under the names in FIT

FIT: dict[str, Any] = {
    **dict.fromkeys(["estimate", "std_error", "ci_low", "ci_high", "p_value"], pl.Float64),
    "n_obs": pl.Int64,
    "verdict": pl.String,
    "note": pl.String,
}
TERMS = {"selection": "absdiff", "influence": "peer", "accommodation": "parent", "reply-choice": "absdiff"}


class Estimator(NamedTuple):
    analysis: str
    method: str

    def row(self) -> dict[str, str]:
        return self._asdict() | {"term": TERMS[self.analysis]}


HEADLINES = [
    Estimator("selection", "adjusted"),
    Estimator("selection", "association"),
    Estimator("influence", "adjusted"),
    Estimator("accommodation", "adjusted"),
    Estimator("reply-choice", "adjusted"),
]
UNADJUSTED = [
    Estimator("selection", "stergm"),
    Estimator("influence", "ols"),
    Estimator("influence", "iv"),
    Estimator("accommodation", "naive"),
]


def fit(evidence: Evidence, estimators: Sequence[Estimator]) -> list[Fit]:
    """Fit on one thread, since many fits run side by side. Methods that can share their work do."""
    together: dict[tuple[str, bool], list[str]] = {}
    for analysis, method in estimators:
        together.setdefault((analysis, method == "stergm"), []).append(method)
    fits = {}
    with displayed_by(None):
        for (analysis, _), methods in together.items():
            table = _table(evidence, analysis, methods).rename({"n_events": "n_obs"}, strict=False)
            for method in methods:
                rows = table.filter(method=method, term=TERMS[analysis])
                fits[analysis, method] = rows.select(*FIT).row(-1, named=True)
    return [fits[estimator] for estimator in estimators]


def no_fit(reason: str) -> Fit:
    return dict.fromkeys(FIT) | {"verdict": "cannot tell", "note": reason}


def sign_found(row: Fit) -> int:
    """1 or −1 if the 95% interval leaves out 0, and otherwise 0."""
    if row["ci_low"] is None or row["ci_high"] is None:
        return 0
    return int(row["ci_low"] > 0) - int(row["ci_high"] < 0)


def _table(evidence: Evidence, analysis: str, methods: list[str]) -> pl.DataFrame:
    keywords = dict(evidence.keywords[analysis])
    if analysis == "accommodation":
        return estimate_accommodation(evidence.posts, **keywords).table
    if analysis == "reply-choice":
        return estimate_reply_choice(evidence.posts, **keywords).table
    keywords |= {"window": None, "methods": methods, "directed": evidence.directed, "executor": Executor(1)}
    if analysis == "influence":
        return estimate_influence(evidence.ties, evidence.scores, **keywords).table
    # The STERGM keeps its published terms: with further ones, a fit can take a hundred times as long.
    written = () if methods == ["stergm"] else keywords.get("terms", ())
    written = [written] if isinstance(written, str) else written
    keywords["terms"] = [term for term in written if term not in parse_terms(written)[1]]
    return estimate_selection(evidence.ties, evidence.scores, **keywords).table
