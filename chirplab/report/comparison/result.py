"""What `compare_studies` returns."""

from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl

from chirplab.core.errors import check_choice
from chirplab.core.results import Result
from chirplab.core.wording import listed
from chirplab.report.comparison.estimates import QUESTIONS

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class StudyComparison(Result):
    """One row for each question and set of scores, with the stored estimate for the whole period.

    Homophily is the last period's assortativity, beside the mean and standard deviation of its null model.
    The further tables are "sets", "differences" (settings that are not the same for all sets) and "agreement"
    (between the sets of one study). `path` is the page.

    Examples
    --------
    >>> import chirplab
    >>> platform, study = chirplab.simulate(agents=200), chirplab.Study("study")
    >>> _ = study.load(follows=platform.follow_log, scores=platform.scores)
    >>> _ = study.analyze(only="selection")
    >>> chirplab.compare_studies(study).path.as_posix()
    'comparison/report.html'

    References
    ----------
    Gelman and Stern (2006), The difference between "significant" and "not significant" is not itself
    statistically significant, The American Statistician 60.
    """

    title = "Sets of scores side by side"
    shown_columns = ("question", "set", "estimate", "ci_low", "ci_high", "n_obs", "verdict")

    @property
    def path(self) -> Path:
        return Path(self.settings["page"])

    def problems(self) -> list[str]:
        """A line for each set whose results are missing or out of date."""
        return [
            f"{label}: {text}" for label, text in self.details["sets"].select("set", "problem").rows() if text
        ]

    def differences(self) -> list[tuple[str, str, str]]:
        """Each aspect that differs, what follows from that, and which sets have which value."""
        by_value = self.details["differences"].group_by(pl.exclude("set"), maintain_order=True).agg("set")
        return [
            (
                aspect,
                consequence,
                " ".join(f"For {listed(sets)}: {value}." for *_, value, sets in rows.rows()),
            )
            for (aspect, consequence), rows in by_value.group_by("aspect", "consequence", maintain_order=True)
        ]

    def plot(self, ax: "Axes | None" = None, question: str = "selection", unit: str | None = None) -> "Axes":
        """Draw one question's estimates. Where the sets differ in their `unit`, name the one to draw."""
        from chirplab.plots.forest import plot_forest

        rows = self.table.filter(
            question=check_choice(
                "question", question, self.table["question"].unique(maintain_order=True).to_list()
            )
        )
        units = rows["unit"].unique(maintain_order=True).to_list()
        unit = check_choice("unit", unit or (units[0] if len(units) == 1 else ""), units)
        return plot_forest(rows.filter(unit=unit), f"{QUESTIONS[question].title}: {unit}", ax)

    def _footnotes(self) -> list[str]:
        differing = [
            f"{aspect}. {values} {consequence}" for aspect, consequence, values in self.differences()
        ]
        return [*self.problems(), *differing, f"Comparison: {self.path}"]
