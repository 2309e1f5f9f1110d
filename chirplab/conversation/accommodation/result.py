"""The table of accommodation slopes."""

from typing import TYPE_CHECKING, Any

import polars as pl

from chirplab.conversation.inference import SCHEMA
from chirplab.core.results import Result

if TYPE_CHECKING:
    from matplotlib.axes import Axes

GROUPS = (
    {"replier": pl.String, "parent": pl.String} | SCHEMA | {"p_holm": pl.Float64, "p_differs": pl.Float64}
)
GUARDS: dict[str, Any] = {
    "basis": pl.String,
    "drift_slope": pl.Float64,
    "drift_p": pl.Float64,
    "agreement_p": pl.Float64,
    "note": pl.String,
}
NOTES = {
    "adjusted": "This is the within-thread slope. A subject that drifts only from a post to its direct "
    "replies would look the same, and scorer noise pulls the estimate towards 0.",
    "within-thread": "Resemblance to the parent, for whatever reason: it includes a subject that drifts.",
    "instrumented": "From the usual scores of the parents' authors: free of drift and of scorer noise.",
    "naive": "Not accommodation: it includes the thread's subject.",
}
ASSUMPTIONS: dict[str, tuple[str, ...]] = {
    "within-thread": (
        "A thread's subject moves all its replies alike. A subject that drifts down a branch, or that passes "
        "from a post to its direct replies, cannot be told from accommodation by this slope.",
        "Scores have no error. Scorer noise pulls the slope towards 0.",
    ),
    "instrumented": (
        "Authors' usual scores matter to a reply only through the parent's score. If authors bring subjects "
        "of their own which their repliers take up, that counts as accommodation.",
        "Within a thread, authors do not sort into branches by their usual scores and the branch's subject.",
    ),
    "naive": ("Threads have no subjects that move scores.",),
}


class AccommodationResult(Result):
    """One row for each method; the first, "adjusted", is the headline and has the `verdict`.

    "groups" has the adjusted and naive slopes for each group of `replier` and of `parent`. `p_differs` tests
    a pair of groups against all other replies; like `p_holm`, it is corrected for the number of pairs.
    "guards" names the `basis` of the adjusted slope. It gives the part of the within-thread slope that drift
    explains, with its one-sided p-value, and the p-value for the difference of the two slopes.

    Examples
    --------
    >>> import chirplab
    >>> posts = chirplab.simulate_forum(threads=200).posts
    >>> result = chirplab.estimate_accommodation(posts)
    >>> isinstance(result, chirplab.AccommodationResult)
    True

    References
    ----------
    `estimate_accommodation` returns this, and describes the method. `Result` lists the parameters.
    """

    title = "Accommodation"
    shown_columns = ("method", "estimate", "ci_low", "ci_high", "p_value", "n_obs", "verdict", "note")

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the adjusted and naive slopes with 95% intervals, overall and by group."""
        from chirplab.plots.conversation import plot_accommodation

        return plot_accommodation(self.table, self.details["groups"], ax)
