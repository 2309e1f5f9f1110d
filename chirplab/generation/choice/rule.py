"""The rule behind logged decisions, recovered as a conditional logit."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl
from scipy.special import stdtr, stdtrit

from chirplab.core.errors import InputError
from chirplab.core.kernels import Array
from chirplab.core.newton import ALIASED, maximise
from chirplab.core.results import Result
from chirplab.core.tables import Table, as_frame, column_names, refuse_rows
from chirplab.generation.choice import terms as choice_terms
from chirplab.generation.choice.likelihood import Choices, log_likelihood

if TYPE_CHECKING:
    from matplotlib.axes import Axes

TOLERANCE = 1e-7  # the likelihood is a quadrature, whose own error would steer any finer steps
COLUMNS = pl.Schema(
    {"term": pl.String}
    | dict.fromkeys(("estimate", "std_error", "ci_low", "ci_high", "p_value", "stand_in"), pl.Float64)
    | {"note": pl.String}
)


class ChoiceRule(Result):
    """A row for each term. `stand_in` is the estimate, or a finite weight that acts like an infinite one.

    Examples
    --------
    >>> import chirplab
    >>> grown = chirplab.grow("grown", rule="logit", weights="degree=1", nodes=200, runs=3)
    >>> round(grown.choice_rule().weights["degree"])
    1

    References
    ----------
    `fit_choice_rule` returns this, and describes the method. `Result` lists the parameters.
    """

    title = "Choice rule"
    shown_columns = ("term", "estimate", "std_error", "ci_low", "ci_high", "p_value", "note")

    @property
    def weights(self) -> dict[str, float]:
        """The weights that let the rule stand in for its chooser, as `weights=` takes them."""
        rounded = self.table.select("term", pl.col("stand_in").round_sig_figs(5))  # the same on any machine
        return dict(rounded.drop_nulls().iter_rows())

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        from chirplab.plots.generation import plot_weights

        return plot_weights(self.table, ax)


def fit_choice_rule(decisions: Table, personas: Table, terms: Sequence[str] | None = None) -> ChoiceRule:
    """Estimate how much degree, attributes and list position weigh in logged choices.

    Each chooser is taken to pick the candidates with the highest Σ weight × term + Gumbel noise. Only the
    set picked is used, never the order of the answer. A weight of 1 on `degree` is preferential attachment;
    exp(weight) of `same_party` is the factor by which a shared party multiplies a candidate's chance.
    Each standard error is the larger of the model's and the sandwich's, with decisions as units.

    Parameters
    ----------
    decisions
        `run`, `chooser`, and the lists `offered` (as shown), `chosen` and optionally `degrees`. Decisions
        that took all or none, or that have no chooser or list, say nothing and are counted in `dropped`.
    personas
        `run`, `agent` and the attributes that the choosers saw.
    terms
        By default `degree` where it was shown, `position`, and a term for each attribute. See
        `chirplab.generation.choice.terms`. A term that cannot be estimated has null values and a note.

    Examples
    --------
    >>> import chirplab
    >>> grown = chirplab.grow("grown", rule="logit", weights="degree=1", nodes=200, runs=3)
    >>> rule = chirplab.fit_choice_rule(grown.decisions(), grown.personas())
    >>> round(rule.weights["degree"])
    1

    References
    ----------
    McFadden (1974), "Conditional logit analysis of qualitative choice behavior".
    """
    logged = as_frame(decisions, "decisions", ["run", "chooser", "offered", "chosen"], ["degrees"])
    people = as_frame(personas, "personas", ["run", "agent"], column_names(personas, "personas"))
    n_chosen = pl.col("chosen").list.len()
    usable = logged.filter(
        pl.col("chooser").is_not_null(), n_chosen > 0, n_chosen < pl.col("offered").list.len()
    )
    if usable.is_empty():
        raise InputError(
            "No decision took some of its candidates and left others, so there is no rule to fit. "
            "The global method and the preferential rule log no such decisions."
        )
    names, choices = _choices(usable, people, terms)
    rows, fitted = _fit(names, choices)
    unfitted = choice_terms.terms_with_gaps(people) if terms is None else []
    rows += [{"term": term, "note": "left out of the fit: some personas have no value"} for term in unfitted]
    return ChoiceRule(
        pl.DataFrame(rows, COLUMNS),
        {"decisions": usable.height, "log_likelihood": round(fitted, 3)},
        {"decisions that left no choice": logged.height - usable.height},
    )


def _choices(
    logged: pl.DataFrame, people: pl.DataFrame, terms: Sequence[str] | None
) -> tuple[list[str], Choices]:
    n_offered = logged["offered"].list.len().to_numpy().astype(np.int64)
    start = np.concatenate([[0], np.cumsum(n_offered)])
    decision = np.repeat(np.arange(logged.height), n_offered)
    run = logged["run"].gather(decision)
    chooser = _rows_of(people, logged["run"], logged["chooser"])[decision]
    candidate = _rows_of(people, run, logged["offered"].explode())
    taken = _taken(logged, people, decision, candidate)
    degree = None
    if "degrees" in logged.columns and not logged["degrees"].has_nulls():
        unequal = logged["degrees"].list.len() != logged["offered"].list.len()
        refuse_rows(
            logged["chooser"], unequal, "decisions", "saw more or fewer degrees than candidates", "Mend it."
        )
        degree = logged["degrees"].explode().to_numpy()
    if terms is None:
        by_degree = [] if degree is None else choice_terms.DEGREE_TERMS[: 1 + (degree.min() == 0)]
        size = people.height // people["run"].n_unique()
        terms = [*by_degree, *choice_terms.attribute_terms(people, size), choice_terms.POSITION]
    x = np.empty((len(candidate), len(terms)))
    for column, term in enumerate(terms):
        if term == choice_terms.POSITION:
            x[:, column] = choice_terms.position_term(
                np.arange(len(x)) - start[decision], n_offered[decision]
            )
        elif term not in choice_terms.DEGREE_TERMS:
            x[:, column] = choice_terms.attribute_term(term, people, chooser, candidate)
        elif degree is not None:
            x[:, column] = choice_terms.degree_term(term, degree)
        else:
            raise InputError(f"The term {term} needs the degrees that every chooser saw. Leave it out.")
    # Only differences within a list matter, and a term that has none becomes exactly 0.
    x -= x[start[decision]]
    return list(terms), Choices(x, taken, start)


def _rows_of(people: pl.DataFrame, run: pl.Series, agent: pl.Series) -> Array:
    """The row of `people` for each agent of a run."""
    known = people.select("run", "agent").with_row_index("row")
    wanted = pl.DataFrame({"run": run, "agent": agent}).cast(
        {"run": known["run"].dtype, "agent": known["agent"].dtype}
    )
    rows = wanted.join(known, ["run", "agent"], "left", maintain_order="left")["row"]
    if rows.has_nulls() or len(rows) != len(agent):
        raise InputError("personas must have exactly one row for each run and agent in decisions.")
    return rows.to_numpy()


def _taken(logged: pl.DataFrame, people: pl.DataFrame, decision: Array, candidate: Array) -> Array:
    of_pick = np.repeat(np.arange(logged.height), logged["chosen"].list.len().to_numpy().astype(np.int64))
    picked = _rows_of(people, logged["run"].gather(of_pick), logged["chosen"].explode())
    picks = pl.Series(of_pick * people.height + picked).implode()
    taken = pl.Series(decision * people.height + candidate).is_in(picks).to_numpy(writable=True)
    if taken.sum() != len(picked):
        raise InputError("decisions: someone chosen is not among those offered, or is listed twice.")
    return taken


def _fit(names: list[str], choices: Choices) -> tuple[list[dict[str, Any]], float]:
    def likelihood(weights: Array) -> tuple[float, Array, Array]:
        fit = log_likelihood(choices, weights)
        return fit.value, fit.scores.sum(axis=0), fit.information

    best = maximise(likelihood, np.zeros(len(names)), np.abs(choices.x).max(axis=0), TOLERANCE)
    scores = log_likelihood(choices, best.coefficients).scores
    freedom = len(scores) - best.n_free
    sandwich = ((scores @ best.covariance) ** 2).sum(axis=0) * len(scores) / max(freedom, 1)
    errors = np.sqrt(np.maximum(best.covariance.diagonal(), sandwich))
    rows: list[dict[str, Any]] = []
    for term, (name, weight, error) in enumerate(zip(names, best.coefficients, errors, strict=True)):
        row: dict[str, Any] = {"term": name, "stand_in": weight}
        if best.faults.get(term) == ALIASED:
            row.update(stand_in=None, note="does not vary among candidates, apart from the terms above")
        elif freedom < 1:
            row["note"] = "too few decisions"
        elif term in best.faults:
            row["note"] = "no finite estimate: some choices follow the rule without exception"
        else:
            margin = stdtrit(freedom, 0.975) * error
            row.update(estimate=weight, std_error=error, ci_low=weight - margin, ci_high=weight + margin)
            row["p_value"] = 2 * stdtr(freedom, -abs(weight) / error)
        rows.append(row)
    return rows, best.log_likelihood
