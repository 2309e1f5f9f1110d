"""Selection: do new ties form between agents with similar scores?"""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from chirplab.core.errors import InputError, check_choices, check_count
from chirplab.core.executor import Executor, as_executor
from chirplab.core.results import Result
from chirplab.core.tables import Table
from chirplab.network.panel import ScoredNetwork
from chirplab.selection.fits import coefficient_table, fit_table
from chirplab.selection.history import TieHistory
from chirplab.selection.stergm import MODELS, Stergm, fit_stergm
from chirplab.selection.terms import attribute_values, parse_terms

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class SelectionResult(Result):
    """One row for each window, method and term."""

    title = "Selection"


def estimate_selection(
    follows: Table,
    scores: Table,
    window: int | None = 8,
    methods: str | Sequence[str] = ("stergm",),
    *,
    standardize: bool = True,
    terms: str | Sequence[str] = (),
    attributes: Table | None = None,
    max_pairs: int = 4_000_000,
    seed: int = 0,
    executor: Executor | None = None,
) -> SelectionResult:
    """Estimate selection in each window and over the whole period."""
    methods = check_choices("method", methods, MODELS)
    model_terms, _ = parse_terms([terms] if isinstance(terms, str) else terms)
    data = ScoredNetwork.from_tables(follows, scores)
    history, windows = TieHistory(data.network), data.network.windows(window)
    values = attribute_values(model_terms, attributes, data.network.agents)
    fits = {}
    for method in methods:
        stergm = Stergm(
            history, data.panel.filled, MODELS[method], model_terms, values, standardize, max_pairs, seed
        )
        fits[method] = dict(zip(windows, fit_stergm(stergm, windows, as_executor(executor)), strict=True))
    return SelectionResult(
        coefficient_table(fits), {"window": window}, data.dropped, {"fits": fit_table(fits)}
    )
