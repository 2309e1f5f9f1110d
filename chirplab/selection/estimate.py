"""Selection: do new ties form between agents with similar scores?"""

from collections.abc import Sequence

import numpy as np
import polars as pl

from chirplab.core.errors import InputError, check_choice, check_choices, check_count
from chirplab.core.executor import Executor
from chirplab.core.kernels import Array
from chirplab.core.tables import Table
from chirplab.core.windows import WindowSetting, check_window, choose_windows
from chirplab.core.workers import as_executor
from chirplab.network.noise import check_reliability
from chirplab.network.panel import ScoredNetwork, ScorePanel
from chirplab.selection.adjusted.estimate import SWAP_METHODS, AdjustedOptions, fit_adjusted
from chirplab.selection.fits import coefficient_table, fit_table
from chirplab.selection.history import TieHistory
from chirplab.selection.result import SelectionResult
from chirplab.selection.stergm.goodness import goodness_of_fit
from chirplab.selection.stergm.model import MODELS, Stergm, fit_stergm
from chirplab.selection.terms import ONE_WAY, attribute_values, covariate_panels, parse_terms

METHODS = (*SWAP_METHODS, *MODELS)
ENGINES = ("exact", "tergm")
TERGM_METHODS = ("CMLE", "CMPLE")
TIES_IN_A_WINDOW = 200


def estimate_selection(
    follows: Table,
    scores: Table,
    window: WindowSetting = "auto",
    methods: str | Sequence[str] = ("adjusted", "association", "stergm"),
    *,
    directed: bool = True,
    standardize: bool = True,
    terms: str | Sequence[str] = (),
    attributes: Table | None = None,
    covariates: Table | None = None,
    carry: int | None = None,
    reliability: float | None = None,
    reliability_error: float | None = None,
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
        Rate of a new tie i→j = sender(i,t) · receiver(j,t) · affinity(i,j) · exp(absdiff · |z_i − z_j|).
        The first two absorb each agent's activity and popularity in each week, and the third whatever
        lastingly draws a pair together. So `absdiff` is what the trait itself does: it shows in gaps that
        are smaller just before a tie than in earlier weeks. It needs scores that change. Noisy and stale
        scores are allowed for, and `tidy("guards")` says how. No score from after a window's steps enters.
    `association`
        The same without the affinity: similar agents tie more, for whatever reason.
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
        `follower`, `followee`, `week`, and optionally `end_week` (the first week without the tie) and
        `weight`. The models are of whether a tie forms, so weight 0 is no tie and other weights are alike.
        From `ties_from_interactions`, `adjusted` and `association` use renewed contacts too, and control
        for each pair's earlier contacts and their weight.
    scores
        `agent`, `week` and `score`; gaps are allowed. `std_error` or `n_posts` say how noisy each score is.
    window
        Weeks in each window. "auto" takes 8, or more where ties are few. None fits the whole period only.
    methods
        Any of "adjusted", "association", "stergm" and "persistence".
    directed
        False takes each tie as joining a pair, whether it is listed once or both ways. There is then no
        `mutual`.
    standardize
        Give `absdiff` for each standard deviation of the score. False gives it for each score unit.
    terms
        Further terms, all taken from week t: "nodematch(name)", "nodecov(name)", "nodeocov(name)",
        "nodeicov(name)" and "absdiff(name)", where name is a column of `attributes` or `score`; "outdegree"
        (the follower's), "indegree" (the followee's) and "twopath" (the number of paths i→k→j). `adjusted`
        and `association` take the attributes' nodematch and absdiff. The tergm engine also takes ergm terms
        with literal arguments, such as "gwesp(0.5, fixed=TRUE)".
    attributes
        `agent` and a column for each attribute, used in its own units. In nodematch, a missing, blank or
        NA value matches nobody; other terms need a value for every agent.
    covariates
        `agent`, `week` and numeric columns, such as another trait's scores. The gap in each, in week t, is a
        further term "absdiff.name". Gaps take the last earlier value. Ties with an end that has had none are
        left out, except in the STERGMs, which fill as for scores, or else with the mean.
    carry
        For `adjusted` and `association`, leave out ties with a score more than so many weeks older than
        week t. By default every tie counts for what its scores still say.
    reliability
        The share of the scores' variance that is not noise. By default it is estimated from how scores
        change; 1 turns the correction off. It scales the estimates, and leaves their p-values as they are.
    reliability_error
        The standard error of a `reliability` that was measured. The scores may then show further noise.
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
    Wang et al. (2011), Future cases as present controls, Epidemiology 22.
    Jochmans (2018), Semiparametric analysis of network formation, JBES 36.
    """
    methods = check_choices("method", methods, METHODS)
    written = [terms] if isinstance(terms, str) else list(terms)
    model_terms, ergm_terms = parse_terms(written)
    settings: dict[str, object] = {
        "window": check_window(window),
        "methods": list(methods),
        "directed": bool(directed),
        "standardize": bool(standardize),
        "terms": written,
        "carry": None if carry is None else check_count("carry", carry),
        **check_reliability(reliability, reliability_error),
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
    windows = choose_windows(window, _usable_ties(data), TIES_IN_A_WINDOW)
    values = attribute_values(model_terms, attributes, data.network.agents)
    panels = covariate_panels(covariates, data.network, model_terms, standardize)
    settings["covariates"] = [term.attribute for term in panels]

    fits, details, dropped = {}, {}, dict(data.dropped)
    history, panel = TieHistory(data.network), ScorePanel(data.panel.observed)
    for method in [method for method in methods if method in MODELS]:
        filled = {term: np.nan_to_num(weekly.filled) for term, weekly in panels.items()}
        model = MODELS[method], (*model_terms, *panels), values, filled
        stergm = Stergm(history, panel.filled, *model, standardize, max_pairs, seed)
        if engine == "tergm":
            from chirplab.selection.stergm.tergm import fit_in_r

            fits[method] = fit_in_r(stergm, ergm_terms, attributes, tergm_method, windows)
        else:
            fits[method] = fit_stergm(stergm, windows, executor)
        if goodness and method == "stergm":
            details["goodness"] = goodness_of_fit(stergm, windows, fits[method], goodness, executor)
        del stergm
    del history, panel  # with what they have cached, before the swaps take their memory
    if by_swaps := tuple(method for method in methods if method in SWAP_METHODS):
        options = AdjustedOptions(by_swaps, standardize, carry, reliability, reliability_error)
        swap_fits, diagnostics = fit_adjusted(data, values, panels, windows, options, executor)
        fits |= swap_fits
        details["guards"] = diagnostics.guard_table()
        dropped |= {f"{reason} (adjusted)": count for reason, count in diagnostics.dropped.items()}
    in_order = {method: dict(zip(windows, fits[method], strict=True)) for method in methods}
    table = coefficient_table(in_order).filter(bool(directed) | (pl.col("term") != "mutual"))
    return SelectionResult(table, settings, dropped, {"fits": fit_table(in_order)} | details)


def _usable_ties(data: ScoredNetwork) -> Array:
    """For each week, the new ties or contacts between agents who had been scored before."""
    ties, first_score = data.network.contacts or data.network, np.isfinite(data.panel.observed).argmax(axis=0)
    usable = ties.first_week > np.maximum(first_score[ties.follower], first_score[ties.followee])
    count = np.bincount(ties.first_week[usable], minlength=data.network.n_weeks + 1)[1:]
    return count if data.network.directed else count // 2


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
