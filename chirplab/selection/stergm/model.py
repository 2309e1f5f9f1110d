"""The formation and persistence STERGMs, fitted by their exact conditional likelihood."""

from dataclasses import dataclass

import numpy as np

from chirplab.core.errors import NotEstimable
from chirplab.core.executor import Executor
from chirplab.core.kernels import Array, task_rng
from chirplab.core.newton import Maximum
from chirplab.core.windows import Window
from chirplab.network.graph import Graph
from chirplab.selection.fits import ONE_WEEK, WindowFit, wald
from chirplab.selection.history import TieHistory
from chirplab.selection.stergm import pairs
from chirplab.selection.stergm.gaps import MAX_STEP, GapTable, gap_table
from chirplab.selection.stergm.likelihood import ABSDIFF, Changes, at_risk, fit_changes
from chirplab.selection.terms import BASE_TERMS, Covariates, Term

MODELS: dict[str, str] = {"stergm": "formation", "persistence": "persistence"}
NO_CHANGE = {
    "formation": "No tie began after the window's first week.",
    "persistence": "No tie ended after the window's first week.",
}
SAMPLED = (
    "These terms leave too many kinds of pair to list, so the pairs at risk were sampled and weighted; "
    "the errors include the sampling. Raise max_pairs for the exact fit."
)
MIN_DRAWS = 1_000  # in a step


@dataclass(frozen=True, eq=False)
class Stergm:
    """A model and its data. `scores` is the filled panel, and `weekly` has those of the covariates."""

    history: TieHistory
    scores: Array
    model: str
    terms: tuple[Term, ...]
    attributes: dict[Term, Array]
    weekly: dict[Term, Array]
    standardize: bool
    max_pairs: int
    seed: int

    def centre_and_unit(self, week: int, window: Window) -> tuple[float, float]:
        """The week's mean and standard deviation over the nodes of the window's last week."""
        score = self.scores[week, : self.history.network.n_nodes(window[1])]
        if not self.standardize:
            return 0.0, 1.0
        return (score.mean(), score.std(ddof=1)) if score.min() < score.max() else (score[0], 1.0)

    def gap_unit(self, window: Window) -> float:
        """The unit of `absdiff`, in standard deviations of the score."""
        if self.standardize:
            return 1.0
        scores = self.scores[slice(*window), : self.history.network.n_nodes(window[1])]
        return 1 / (float(scores.std(axis=1, ddof=1).mean()) or 1)

    def covariates(self, week: int, window: Window) -> Covariates:
        """The terms for the step from `week` to the next."""
        network = self.history.network
        graph, n_nodes = network.graph(week), network.n_nodes(week + 1)
        with_newcomers = Graph(np.pad(graph.start, (0, n_nodes - graph.n_nodes), "edge"), graph.followee)
        centre, unit = self.centre_and_unit(week, window)
        score = (self.scores[week, :n_nodes] - centre) / unit
        values = self.attributes | {term: panel[week] for term, panel in self.weekly.items()}
        return Covariates(self.terms, with_newcomers, score, values, network.directed)

    def count_changes(self, window: Window) -> int:
        """The number of ties that began, or ended, in the window's steps; there must be some."""
        if window[0] == window[1]:
            raise NotEstimable(ONE_WEEK)
        count = sum(len(self.history.changed(self.model, week)[0]) for week in range(*window))
        if not count:
            raise NotEstimable(NO_CHANGE[self.model])
        return count


def fit_stergm(stergm: Stergm, windows: list[Window], executor: Executor) -> list[WindowFit]:
    """Fit each window. With the base terms, every week is tabulated once for all of them."""
    weeks = range(1, stergm.history.network.n_weeks if stergm.terms == BASE_TERMS else 1)
    tables = executor.map(_tabulate, stergm, weeks, f"Tabulating tie {stergm.model}")
    tasks = [(window, tables[window[0] - 1 : window[1] - 1]) for window in windows]
    return executor.map(_fit_window, stergm, tasks, f"Fitting tie {stergm.model}")


def _tabulate(stergm: Stergm, week: int) -> GapTable:
    score = stergm.scores[week, : stergm.history.network.n_nodes(week + 1)]
    return gap_table(stergm.history, score, stergm.model, week)


def _fit_window(stergm: Stergm, task: tuple[Window, list[GapTable]]) -> WindowFit:
    window, tables = task
    names = [term.name for term in stergm.terms]
    try:
        n_events = stergm.count_changes(window)
        steps, best = _fit_gaps(stergm, window, tables) or _fit_pairs(stergm, window)
    except NotEstimable as reason:
        return WindowFit(names, note=str(reason))
    sampled = any(cells.draws for step in steps for cells in step.cells)
    return WindowFit(
        names,
        wald(best.coefficients, np.sqrt(np.abs(best.covariance.diagonal()))),
        best.faults,
        n_events=n_events,
        at_risk=round(at_risk(steps)),
        log_likelihood=best.log_likelihood,
        aic=2 * best.n_free - 2 * best.log_likelihood,
        note=SAMPLED if sampled else None,
        gap_unit=stergm.gap_unit(window),
    )


def _fit_gaps(stergm: Stergm, window: Window, tables: list[GapTable]) -> tuple[list[Changes], Maximum] | None:
    """The fit from gap tables; None if there are none, or their grid is too coarse for so steep an effect."""
    if not tables:
        return None
    units = [stergm.centre_and_unit(week, window)[1] for week in range(*window)]
    steps = [
        table.changes.rescaled(np.array([1, 1, 1 / unit])) for table, unit in zip(tables, units, strict=True)
    ]
    spacing = max(table.spacing / unit for table, unit in zip(tables, units, strict=True))
    try:
        best = fit_changes(steps)
    except NotEstimable:
        if spacing:
            return None
        raise
    exact = not spacing or (
        abs(best.coefficients[ABSDIFF]) * spacing <= MAX_STEP and ABSDIFF not in best.faults
    )
    return (steps, best) if exact else None


def _fit_pairs(stergm: Stergm, window: Window) -> tuple[list[Changes], Maximum]:
    weeks, model = range(*window), stergm.model
    sizes = np.array([pairs.count_cells(stergm.covariates(week, window), model) for week in weeks])
    # A drawn pair costs more than a listed one, and a fifth as many give small errors.
    allowed = (
        sizes
        if sizes.sum() <= stergm.max_pairs
        else np.full(len(weeks), max(stergm.max_pairs // (5 * len(weeks)), MIN_DRAWS))
    )
    steps = []
    for week, size, draws in zip(weeks, sizes, allowed, strict=True):
        covariates = stergm.covariates(week, window)
        if size <= draws:
            cells = pairs.every_pair(covariates, model)
        else:
            cells = pairs.sampled_pairs(covariates, model, draws, task_rng(stergm.seed, week))
        steps.append(Changes(cells, pairs.observed_statistics(stergm.history, covariates, model, week)))
    return steps, fit_changes(steps)
