"""What `estimate_selection` returns."""

from typing import TYPE_CHECKING

from chirplab.core.errors import InputError, check_choice
from chirplab.core.results import Result

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class SelectionResult(Result):
    """One row for each method, window and term. Each method's last window is the whole period.

    `ratio` is exp(`estimate`): a rate ratio for `adjusted` and `association`, an odds ratio for the STERGMs.
    Intervals are 95%. `p_holm` corrects one method's term across the windows; the whole period keeps its own
    p-value. `n_events` counts the ties that began, or ended, in the fit. The `absdiff` rows have a `verdict`:
    "negative" (similar agents tie more), "positive", "none found" or "cannot tell".

    The further tables are "fits" (pairs at risk, log-likelihood and AIC), "guards" (what was done about stale
    and noisy scores) and, if asked for, "goodness".

    Examples
    --------
    >>> import chirplab
    >>> platform = chirplab.simulate(agents=100, weeks=4)
    >>> result = chirplab.estimate_selection(platform.follows, platform.scores)
    >>> isinstance(result, chirplab.SelectionResult)
    True

    References
    ----------
    `estimate_selection` returns this, and describes the method. `Result` lists the parameters.
    """

    title = "Selection"
    shown_columns = (
        "first_week",
        "last_week",
        "method",
        "term",
        "estimate",
        "ci_low",
        "ci_high",
        "ratio",
        "p_value",
        "p_holm",
        "verdict",
        "note",
    )

    def plot(self, ax: "Axes | None" = None, term: str = "absdiff") -> "Axes":
        """Draw one term's ratio and interval for each method, by window and for the whole period."""
        from chirplab.plots.selection import plot_selection

        check_choice("term", term, self.table["term"].unique(maintain_order=True).to_list())
        return plot_selection(self.table, term, ax, self.settings.get("standardize", True))

    def plot_goodness(self, ax: "Axes | None" = None, statistic: str = "out_degree") -> "Axes":
        """Draw the whole period's new ties against those simulated from the formation STERGM.

        `statistic` is "out_degree", "in_degree", "reciprocity" or "score_gap".
        """
        from chirplab.plots.selection import GOODNESS_LABELS, plot_goodness

        if "goodness" not in self.details:
            raise InputError("This result has no goodness of fit. Estimate it again with goodness=100.")
        return plot_goodness(
            self.details["goodness"], check_choice("statistic", statistic, GOODNESS_LABELS), ax
        )
