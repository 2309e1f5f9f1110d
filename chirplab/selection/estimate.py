"""Selection: do new ties form between agents with similar scores?"""

from collections.abc import Sequence
from numbers import Real

import polars as pl

from chirplab.core.errors import InputError, check_choice, check_choices, check_count
from chirplab.core.executor import Executor
from chirplab.core.tables import Table
from chirplab.core.workers import as_executor
from chirplab.network.panel import ScoredNetwork
from chirplab.selection.adjusted.estimate import AdjustedOptions, fit_adjusted
from chirplab.selection.fits import coefficient_table, fit_table
from chirplab.selection.history import TieHistory
from chirplab.selection.result import SelectionResult
from chirplab.selection.stergm.goodness import goodness_of_fit
from chirplab.selection.stergm.model import MODELS, Stergm, fit_stergm
from chirplab.selection.terms import ONE_WAY, attribute_values, parse_terms

METHODS = ("adjusted", *MODELS)
ENGINES = ("exact", "tergm")
TERGM_METHODS = ("CMLE", "CMPLE")
MIN_RELIABILITY = 0.1


def estimate_selection(
    follows: Table,
    scores: Table,
    window: int | None = 8,
    methods: str | Sequence[str] = ("adjusted", "stergm"),
    *,
    directed: bool = True,
    standardize: bool = True,
    terms: str | Sequence[str] = (),
    attributes: Table | None = None,
    carry: int | None = None,
    reliability: float | None = None,
    goodness: int = 0,
    engine: str = "exact",
    tergm_method: str = "CMLE",
    max_pairs: int = 5_000_000,
    seed: int = 0,
    executor: Executor | None = None,
) -> SelectionResult:
    """Estimate how the gap between two agents' scores in week t bears on their tie in week t + 1.

    A negative `absdiff` means that similar agents are likelier to tie. Every step t → t + 1 inside a
    window contributes. The methods are:

    `adjusted`
        Rate of a first contact i→j = sender(i,t) · receiver(j,t) · exp(absdiff · |z_i − z_j|). The
        effects absorb each agent's activity and popularity in each week. Guards deal with stale scores,
        communities, triadic closure and noisy scores; `tidy("guards")` says what they did. No score comes
        from a later week. Intervals are lopsided, since hidden noise could only make the effect larger.
    `stergm`
        The published formation STERGM, with `edges`, `mutual` and `absdiff`, by its exact conditional
        likelihood. At risk are the ordered pairs among the nodes of week t + 1 that are not tied in week t.
        Gaps in scores take the last earlier score, or else the first. It mistakes popularity, closure and
        communities for selection when they go with the score.
    `persistence`
        The same terms for whether a tie of week t lasts another week, for logs with unfollows.

    Agents who never have a score leave, with their ties. A window or term that cannot be estimated, as under
    separation, has null values and the reason in `note`.

    Parameters
    ----------
    follows
        `follower`, `followee`, `week` and optionally `end_week`, the first week without the tie.
    scores
        `agent`, `week` and `score`; gaps are allowed.
    window
        Weeks in each window. None fits the whole period only.
    methods
        Any of "adjusted", "stergm" and "persistence".
    directed
        False takes each tie as joining a pair, whether it is listed once or both ways. There is then no
        `mutual`.
    standardize
        Give `absdiff` for each standard deviation of the score. False gives it for each score unit.
    terms
        Further terms, all taken from week t: "nodematch(name)", "nodecov(name)", "nodeocov(name)",
        "nodeicov(name)" and "absdiff(name)", where name is a column of `attributes` or `score`;
        "outdegree" (the follower's),
        "indegree" (the followee's) and "twopath" (the number of paths i→k→j). `adjusted` takes the
        attributes' nodematch and absdiff, and already allows for the rest. The tergm engine also takes ergm
        terms with literal arguments, such as "gwesp(0.5, fixed=TRUE)".
    attributes
        `agent` and a column for each attribute, used in its own units. In nodematch, a missing value
        matches nobody; other terms need a value for every agent.
    carry
        For `adjusted`, the most weeks for which a score stands in for missing ones. By default 0, but
        unlimited if that leaves under 100 ties or if no score ever changes.
    reliability
        For `adjusted`, the share of the scores' variance that is not noise. By default it is measured from
        the ties; 1 turns the correction off.
    goodness
        Simulate each step so many times from each window's formation STERGM, for `tidy("goodness")`.
    engine
        "exact", or "tergm" to fit the STERGMs in R, which suits small networks only.
    tergm_method
        "CMLE" or "CMPLE", whose errors are too small when terms couple ties.
    max_pairs
        With further terms, the most kinds of pair that one fit lists. Past that, pairs are sampled and
        weighted, the errors include the sampling, and `note` says so. Above 12 million, it also lifts
        the tergm engine's limit on agents² × steps.
    seed
        For sampled pairs, goodness of fit and tergm.
    executor
        Where the work runs; by default this machine's threads.

    Returns
    -------
    SelectionResult

    Examples
    --------
    >>> import chirplab
    >>> simulated = chirplab.simulate(selection=-0.3)
    >>> result = chirplab.estimate_selection(simulated.follows, simulated.scores, window=None)
    >>> result.tidy()["estimate"].round(1)[0]
    -0.3

    References
    ----------
    Krivitsky and Handcock (2014), A separable model for dynamic networks, JRSS B 76.
    Jochmans (2018), Semiparametric analysis of network formation, JBES 36.
    """
    methods = check_choices("method", methods, METHODS)
    written = [terms] if isinstance(terms, str) else list(terms)
    model_terms, ergm_terms = parse_terms(written)
    settings = {
        "window": None if window is None else check_count("window", window, 1),
        "methods": list(methods),
        "directed": bool(directed),
        "standardize": bool(standardize),
        "terms": written,
        "carry": None if carry is None else check_count("carry", carry),
        "reliability": _check_reliability(reliability),
        "goodness": check_count("goodness", goodness),
        "engine": check_choice("engine", engine, ENGINES),
        "tergm_method": check_choice("tergm_method", tergm_method, TERGM_METHODS),
        "max_pairs": check_count("max_pairs", max_pairs, 1),
        "seed": check_count("seed", seed),
    }
    _check_together(methods, engine, ergm_terms, goodness)
    if one_way := [term.name for term in model_terms if term.kind in ONE_WAY and not directed]:
        raise InputError(
            f"{one_way[0]} needs directed ties. Leave it out, or use nodecov(name) for both ends."
        )
    executor, data = as_executor(executor), ScoredNetwork.from_tables(follows, scores, directed)
    history, windows = TieHistory(data.network), data.network.windows(window)
    values = attribute_values(model_terms, attributes, data.network.agents)

    fits, details, dropped = {}, {}, dict(data.dropped)
    for method in [method for method in methods if method in MODELS]:
        stergm = Stergm(
            history, data.panel.filled, MODELS[method], model_terms, values, standardize, max_pairs, seed
        )
        if engine == "tergm":
            from chirplab.selection.stergm.tergm import fit_in_r

            fits[method] = fit_in_r(stergm, ergm_terms, attributes, tergm_method, windows)
        else:
            fits[method] = fit_stergm(stergm, windows, executor)
        if goodness and method == "stergm":
            details["goodness"] = goodness_of_fit(stergm, windows, fits[method], goodness, executor)
    if "adjusted" in methods:
        options = AdjustedOptions(standardize, carry, reliability)
        fits["adjusted"], diagnostics = fit_adjusted(history, data.panel, values, windows, options, executor)
        details["guards"] = diagnostics.guard_table()
        dropped |= {f"{reason} (adjusted)": count for reason, count in diagnostics.dropped.items()}
    in_order = {method: dict(zip(windows, fits[method], strict=True)) for method in methods}
    table = coefficient_table(in_order).filter(bool(directed) | (pl.col("term") != "mutual"))
    return SelectionResult(table, settings, dropped, {"fits": fit_table(in_order)} | details)


def _check_reliability(reliability: object) -> float | None:
    if reliability is None:
        return None
    if not isinstance(reliability, Real) or not MIN_RELIABILITY <= float(reliability) <= 1:
        raise InputError(f"reliability must be a number from {MIN_RELIABILITY} to 1, not {reliability!r}.")
    return float(reliability)


def _check_together(methods: Sequence[str], engine: str, ergm_terms: Sequence[str], goodness: int) -> None:
    if engine == "tergm" and not set(methods) & set(MODELS):
        raise InputError('The tergm engine fits only "stergm" and "persistence". Add one to methods.')
    if ergm_terms and engine != "tergm":
        raise InputError(
            f"Unknown term {ergm_terms[0]!r}. Choose from: nodematch(name), nodeocov(name), nodeicov(name), "
            'absdiff(name), outdegree, indegree, twopath; or use engine="tergm" for other ergm terms.'
        )
    if goodness and ("stergm" not in methods or ergm_terms):
        raise InputError('goodness needs the method "stergm", with no term that only tergm knows.')
