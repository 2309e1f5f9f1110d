"""The frozen object that every measure and estimator returns."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from html import escape
from typing import TYPE_CHECKING, Any, ClassVar

import polars as pl

from chirplab.core.errors import check_choice

if TYPE_CHECKING:
    from matplotlib.axes import Axes

SHOWN_ROWS = 40


@dataclass(frozen=True, repr=False, eq=False)
class Result:
    """A tidy table, with the settings that made it and the rows dropped for each reason.

    Subclasses add a title and a plot but no fields, so a study stores every result the same way.
    `settings` holds plain JSON values; `details` holds further tables, such as diagnostics.

    Parameters
    ----------
    table
        The main table, which `tidy` returns.
    settings
        The options that made it, as plain JSON values.
    dropped
        The number of rows left out for each reason.
    details
        Further tables by name, such as diagnostics.

    Examples
    --------
    >>> import chirplab
    >>> platform = chirplab.simulate(agents=100, weeks=4)
    >>> result = chirplab.measure_homophily(platform.follows, platform.scores, nulls=5)
    >>> result.settings["nulls"], result.dropped["self-ties"]
    (5, 0)

    References
    ----------
    The manual's page on results, docs/reference.md.
    """

    table: pl.DataFrame
    settings: Mapping[str, Any] = field(default_factory=dict)
    dropped: Mapping[str, int] = field(default_factory=dict)
    details: Mapping[str, pl.DataFrame] = field(default_factory=dict)

    title: ClassVar[str] = "Result"
    shown_columns: ClassVar[tuple[str, ...]] = ()  # for display; empty shows all

    def tidy(self, detail: str | None = None) -> pl.DataFrame:
        """Return the main table, or one of the further tables named in `details`."""
        if detail is None:
            return self.table.clone()
        return self.details[check_choice("table", detail, self.details)].clone()

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the result on `ax`, or on a new figure, and return the axes."""
        raise NotImplementedError(f"{type(self).__name__} has no plot; use tidy().")

    def _shown(self) -> pl.DataFrame:
        # A result that another version stored may lack some.
        held = [column for column in self.shown_columns if column in self.table.columns]
        shown = self.table.select(held or self.table.columns)
        if "note" in shown.columns and shown["note"].null_count() == shown.height:
            return shown.drop("note")
        return shown

    def _footnotes(self) -> list[str]:
        lines = [f"Dropped, {reason}: {count:,}" for reason, count in self.dropped.items() if count]
        if settings := [f"{name}={value}" for name, value in self.settings.items() if name != "spent"]:
            lines.insert(0, "Settings: " + ", ".join(settings))
        if "spent" in self.settings:  # on an LLM
            lines.append(f"Spent: {self.settings['spent']}.")
        if self.details:
            lines.append("Further tables, through tidy(name): " + ", ".join(self.details))
        return lines

    def __repr__(self) -> str:
        with _display():
            return "\n".join([self.title, str(self._shown()), *self._footnotes()])

    def _repr_html_(self) -> str:
        with _display():
            table = self._shown()._repr_html_().replace("&quot;", "")
        footnotes = "<br>".join(escape(line) for line in self._footnotes())
        return f"<div><strong>{escape(self.title)}</strong>{table}<small>{footnotes}</small></div>"


def _display() -> pl.Config:
    return pl.Config(
        tbl_rows=SHOWN_ROWS,
        tbl_cols=-1,
        tbl_width_chars=160,
        fmt_str_lengths=200,
        float_precision=4,
        tbl_formatting="NOTHING",
        tbl_hide_column_data_types=True,
        tbl_hide_dataframe_shape=True,
    )
