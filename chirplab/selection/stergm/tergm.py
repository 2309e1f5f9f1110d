"""The STERGMs through R's tergm, on the calling thread, since R has only one."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from importlib.resources import files
from types import ModuleType
from typing import Any

import numpy as np
import polars as pl

from chirplab.core.errors import InputError, MissingDependencyError
from chirplab.core.executor import Executor
from chirplab.core.progress import track
from chirplab.core.tables import Table, check_attributes, column_names
from chirplab.core.windows import Window
from chirplab.network.ids import align
from chirplab.selection.fits import WindowFit, wald
from chirplab.selection.stergm.ergm_terms import ErgmTerm
from chirplab.selection.stergm.likelihood import MUTUAL
from chirplab.selection.stergm.model import Stergm, fit_stergm
from chirplab.selection.terms import SCORE, TWOPATH, Term

BYTES_PER_PAIR = 270  # measured, for each ordered pair in each step
MAX_PAIRS = 12_000_000
IN_ERGM = {"outdegree": "nodeocov", "indegree": "nodeicov", "twopath": "edgecov"}
NO_R = (
    "The tergm engine needs R, tergm and rpy2. Install them with: conda install -c conda-forge r-tergm rpy2, "
    "and activate that environment."
)
NO_ESTIMATE = "tergm found no finite estimate for this term: it is separated, or repeats other terms."
PSEUDO = "By pseudo-likelihood, whose errors are too small where terms couple ties."


def fit_in_r(
    stergm: Stergm, written: Sequence[str], attributes: Table | None, method: str, windows: list[Window]
) -> list[WindowFit]:
    """Fit each window by CMLE or CMPLE. The exact engine first rules out windows with no answer."""
    _refuse_if_large(stergm)
    further = [ErgmTerm.parse(text) for text in written]
    named = _named_attributes(further, attributes, stergm.history.network.agents)
    r = _start_r()
    script = r.Environment()
    r.r["sys.source"](str(files("chirplab.r") / "stergm.R"), envir=script)
    for term in further:
        if not script["is_term"](term.name)[0]:
            raise InputError(f"ergm has no term {term.name!r}. In R, ?ergmTerm lists them.")
    directed = stergm.history.network.directed
    known = [_in_ergm(term) for term in stergm.terms if directed or term.kind != "mutual"]
    terms = _list(r, [("", _r_term(r, term)) for term in [*known, *further]])
    fits = []
    with track(f"Fitting tie {stergm.model} with tergm", len(windows)) as advance:
        for window, fit in zip(windows, fit_stergm(stergm, windows, Executor(1)), strict=True):
            if fit.inference is not None:
                waves = [
                    ("", _wave(r, stergm, window, week, named)) for week in range(window[0], window[1] + 1)
                ]
                answer = script["fit_stergm"](
                    _list(r, waves), stergm.model, terms, method, stergm.seed % 2**31
                )
                lists = {name: list(value) for name, value in answer.items()}
                fit = _read_answer(lists, fit, method, directed)
            fits.append(fit)
            advance()
    every_term = max((fit.terms for fit in fits), key=len)
    if len(every_term) == len(stergm.terms):
        every_term = [*every_term, *written]
    return [fit if fit.inference is not None else replace(fit, terms=every_term) for fit in fits]


def _refuse_if_large(stergm: Stergm) -> None:
    network = stergm.history.network
    pairs = network.n_agents**2 * (network.n_weeks - 1)
    if pairs > max(MAX_PAIRS, stergm.max_pairs):
        raise InputError(
            f"tergm would need about {pairs * BYTES_PER_PAIR / 1e9:,.0f} GB for {network.n_agents:,} agents "
            f'over {network.n_weeks:,} weeks. Use engine="exact", which fits the same model in little '
            f"memory; or, if the machine has that much, set max_pairs={pairs}."
        )


def _start_r() -> ModuleType:
    try:
        from rpy2 import robjects
    except (ImportError, OSError, RuntimeError, ValueError) as error:  # the last three if rpy2 finds no R
        raise MissingDependencyError(NO_R) from error
    if not robjects.r["system.file"](package="tergm")[0]:
        raise MissingDependencyError(NO_R)
    return robjects


def _named_attributes(
    terms: Sequence[ErgmTerm], attributes: Table | None, agents: pl.Series
) -> list[pl.Series]:
    if attributes is None:
        return []
    texts = {text for term in terms for text in term.texts} - {SCORE, "agent"}
    names = [name for name in column_names(attributes, "attributes") if name in texts]
    return align(check_attributes(attributes, names), agents).drop("agent").get_columns()


def _carrier(term: Term) -> str:
    """The name under which a wave holds the term's covariate."""
    return f"chirplab.{term.name}"


def _in_ergm(term: Term) -> ErgmTerm:
    if term.kind in ("edges", "mutual"):
        return ErgmTerm(term.kind)
    return ErgmTerm(IN_ERGM.get(term.kind, term.kind), (("", (_carrier(term),)),))


def _wave(r: ModuleType, stergm: Stergm, window: Window, week: int, named: list[pl.Series]) -> Any:
    """The ties of `week`, with the covariates of the week before."""
    network = stergm.history.network
    size, graph = network.n_nodes(window[1]), network.graph(week)
    covariates = stergm.covariates(max(week - 1, window[0]), window)
    vertex, pair = {}, []
    for term, known in covariates.of_nodes.items():
        values = np.pad(known.astype(float), (0, size - len(known)))
        vertex[_carrier(term)] = np.where(np.isnan(values), -1.0 - np.arange(size), values).tolist()
    vertex[SCORE] = vertex[_carrier(Term("absdiff", SCORE))]
    for column in named:
        typed = column if column.dtype.is_numeric() else column.cast(pl.String)
        if typed.head(size).has_nulls():
            raise InputError(
                f"attributes has no {column.name!r} for some agents with ties. Give each a value."
            )
        vertex[column.name] = typed.head(size).to_list()
    if TWOPATH in stergm.terms:
        ties = covariates.graph.to_sparse()
        paths = np.pad((ties @ ties).toarray(), (0, size - ties.shape[0]))
        pair.append((_carrier(TWOPATH), r.FloatVector(paths.ravel("F"))))
    listed = network.directed | (graph.follower < graph.followee)
    parts = {
        "follower": r.IntVector((graph.follower[listed] + 1).tolist()),
        "followee": r.IntVector((graph.followee[listed] + 1).tolist()),
        "directed": r.BoolVector([network.directed]),
        "present": r.IntVector([int(node < graph.n_nodes) for node in range(size)]),
        "vertex": _list(r, [(name, _vector(r, values)) for name, values in vertex.items()]),
        "pair": _list(r, pair),
    }
    return _list(r, parts.items())


def _r_term(r: ModuleType, term: ErgmTerm) -> Any:
    arguments = _list(r, [(name, _vector(r, values)) for name, values in term.arguments])
    return _list(r, [("name", r.StrVector([term.name])), ("arguments", arguments)])


def _vector(r: ModuleType, values: Sequence[Any]) -> Any:
    return {str: r.StrVector, bool: r.BoolVector}.get(type(values[0]), r.FloatVector)(values)


def _list(r: ModuleType, items: Iterable[tuple[str, Any]]) -> Any:
    return r.r["list"].rcall(tuple((name or None, value) for name, value in items))


def _read_answer(answer: dict[str, list[Any]], exact: WindowFit, method: str, directed: bool) -> WindowFit:
    """tergm's fit, with no number for a term that either engine found to have none."""
    warnings = " ".join(" ".join(dict.fromkeys(answer.get("warnings", []))).split())
    failed = WindowFit(exact.terms, n_events=exact.n_events, at_risk=exact.at_risk, gap_unit=exact.gap_unit)
    if "error" in answer:
        return replace(failed, note=f"tergm stopped: {' '.join(answer['error'][0].split())}")
    if answer["failed"][0]:
        return replace(failed, note="tergm did not converge. Use fewer terms or a longer window.")
    if "MPLE does not exist" in warnings and exact.faults.keys() <= (set() if directed else {MUTUAL}):
        return replace(failed, note="Separation: some combination of the terms has no finite estimate.")
    if not directed:
        for name in ("names", "estimates", "errors"):
            answer[name].insert(MUTUAL, np.nan)
    estimates, errors = np.array(answer["estimates"], float), np.array(answer["errors"], float)
    usable = np.isfinite(estimates) & np.isfinite(errors) & (errors > 0)
    faults = dict.fromkeys(np.flatnonzero(~usable).tolist(), NO_ESTIMATE) | dict(exact.faults)
    log_likelihood = answer["log_likelihood"][0]
    has_likelihood = method == "CMLE" and np.isfinite(log_likelihood)
    notes = [PSEUDO if method == "CMPLE" else None, warnings and f"tergm warned: {warnings}"]
    return replace(
        failed,
        terms=[*exact.terms, *answer["names"][len(exact.terms) :]],
        inference=wald(np.where(usable, estimates, 0), np.where(usable, errors, 0)),
        faults=faults,
        log_likelihood=log_likelihood if has_likelihood else None,
        aic=2 * int(usable.sum()) - 2 * log_likelihood if has_likelihood else None,
        note=" ".join(filter(None, notes)) or None,
    )
