"""What `check_robustness` returns."""

from typing import TYPE_CHECKING

import polars as pl

from chirplab.core.results import Result
from chirplab.sensitivity.robustness.conclusion import conclude
from chirplab.sensitivity.wording import estimators_in, name_of, rows_of, unit_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class RobustnessResult(Result):
    """One row for each estimator and variant, beginning with the main analysis, in its units.

    `axis` is what the variant changes, or "combined"; the last columns have its choice on each axis.
    `outcome` sets it against the main analysis:

    - "agrees": it finds the same sign, or like the main analysis no effect;
    - "too thin": it finds no effect, but its interval is too wide to contradict the main analysis;
    - "vanishes": it finds no effect, and its interval leaves out the main estimate;
    - "fades": the same at another period, where the effect need not be of the same size;
    - "reverses": it finds the opposite sign;
    - "appears": it finds an effect where the main analysis has none. `p_holm` allows for the many variants;
    - "not fitted": `note` says why.

    A placebo's outcome is "nothing" or "false positive". The table "untried" says why an axis has no
    variants.

    Examples
    --------
    >>> import chirplab
    >>> platform = chirplab.simulate(agents=50, weeks=2)
    >>> result = chirplab.check_robustness(platform.follows, platform.scores, placebos=0)
    >>> isinstance(result, chirplab.RobustnessResult)
    True

    References
    ----------
    `check_robustness` returns this, and describes the method. `Result` lists the parameters.
    """

    title = "Robustness"

    def conclusion(self, analysis: str = "selection", method: str = "adjusted") -> str:
        """Say in sentences whether one verdict survives."""
        return conclude(rows_of(self.table, analysis, method))

    def plot(self, ax: "Axes | None" = None, analysis: str = "selection", method: str = "adjusted") -> "Axes":
        """Draw one estimator's specification curve: its estimates in order, above the choices behind each."""
        from chirplab.plots.specifications import plot_specifications

        return plot_specifications(
            rows_of(self.table, analysis, method), unit_of(analysis, self.settings), ax
        )

    def _shown(self) -> pl.DataFrame:
        rows = self.table.filter(~pl.col("axis").is_in(["combined", "placebo"]), method="adjusted")
        return rows.select(
            "analysis", "variant", "estimate", "ci_low", "ci_high", "verdict", pl.col("outcome").fill_null("")
        )

    def _footnotes(self) -> list[str]:
        return [
            "These are the adjusted estimates with one change each. tidy() has all the variants.",
            *(f"{name_of(*one)}: {self.conclusion(*one)}" for one in estimators_in(self.table)),
            *(
                f"Not varied: {axis.replace('_', ' ')}. {reason}"
                for axis, reason in self.details["untried"].rows()
            ),
        ]
