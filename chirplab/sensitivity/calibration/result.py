"""What `calibrate_estimators` returns."""

from math import exp
from typing import TYPE_CHECKING, Any

import polars as pl

from chirplab.core.results import Result
from chirplab.core.verdicts import LEVEL
from chirplab.sensitivity.estimators import FIT
from chirplab.sensitivity.wording import estimators_in, name_of, rows_of, share_text

if TYPE_CHECKING:
    from matplotlib.axes import Axes

KEYS: dict[str, Any] = dict.fromkeys(["analysis", "method", "term"], pl.String)
FALSE_POSITIVES, POWER = ([name, f"{name}_low", f"{name}_high"] for name in ("false_positives", "power"))
SCHEMA = (
    KEYS
    | dict.fromkeys([*FALSE_POSITIVES, "detectable", *POWER, "checked", "planted"], pl.Float64)
    | dict.fromkeys(["n_null", "n_fitted", "n_check"], pl.Int64)
    | {"note": pl.String}
)
PLATFORMS = KEYS | {"stage": pl.String, "planted": pl.Float64} | {name: FIT[name] for name in list(FIT)[:-2]}


class CalibrationResult(Result):
    """One row for each estimator. Shares come with their exact 95% Monte Carlo intervals.

    `false_positives` is the share of the `n_null` platforms with nothing planted on which an effect was
    found. `detectable` is the effect found with 80% power, in the units of the estimator's own table. It is
    null if no plausible effect would be. `power` was measured on `n_check` fresh platforms, with the effect
    `checked`: the detectable one, or else the largest plausible one. `planted` is that effect in the units of
    `simulate`.

    The further tables are "platforms", with every fit, and "model", with the parts of the simulated scores.

    Examples
    --------
    >>> import chirplab
    >>> platform = chirplab.simulate(agents=50, weeks=2)
    >>> result = chirplab.calibrate_estimators(platform.follows, platform.scores, platforms=20)
    >>> isinstance(result, chirplab.CalibrationResult)
    True

    References
    ----------
    `calibrate_estimators` returns this, and describes the method. `Result` lists the parameters.
    """

    title = "Calibration"
    shown_columns = ("analysis", "method", *FALSE_POSITIVES, "detectable", "power")

    def conclusion(self, analysis: str = "selection", method: str = "adjusted") -> str:
        """Say in sentences what one estimator could detect, and how often it errs."""
        row = rows_of(self.table, analysis, method).row(0, named=True)
        if row["false_positives"] is None:
            return f"No effect of any size could be detected. {row['note']}"
        false = (
            f"With nothing planted, {'the adjusted' if method == 'adjusted' else 'this'} test found an "
            f"effect in {share_text(row, 'false_positives')} of {row['n_null']:,} simulations"
        )
        false += ", which is more than the 5% that it should." if row["false_positives_low"] > LEVEL else "."
        if row["power"] is None:
            return f"{false} {row['note']}"
        effect, power = self._in_words(analysis, row["checked"]), share_text(row, "power")
        if row["detectable"] is None:
            return (
                f"These data are too thin for 80% power at any plausible effect: even {effect} was found in "
                f"only {power} of simulations. {false}"
            )
        return (
            f"The smallest effect that these data would show with 80% power is {effect}; it was found in "
            f"{power} of fresh simulations. {false}"
        )

    def _in_words(self, analysis: str, effect: float) -> str:
        """An effect as the report words it."""
        unit = (
            "point" if analysis in (*self.settings["score_units"], "accommodation") else "standard deviation"
        )
        if effect < 0:
            digits = 2 if effect < -0.1 else len(f"{1 / -effect:.0f}") + 1
            return f"a rate ratio of {exp(effect):.{digits}f} for each {unit} of gap"
        source = "the parent's score" if analysis == "accommodation" else "the followees' mean"
        return f"{effect:#.2g} {unit}s for each {unit} of {source}"

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw each estimator's false positives, and its power beside the effect that was planted."""
        from chirplab.plots.calibration import plot_calibration

        return plot_calibration(self.table, [name_of(*one) for one in estimators_in(self.table)], ax)

    def _footnotes(self) -> list[str]:
        headlines = [one for one in estimators_in(self.table) if one[1] == "adjusted"]
        return [*(f"{name_of(*one)}: {self.conclusion(*one)}" for one in headlines), *super()._footnotes()]
