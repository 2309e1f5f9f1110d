"""The table of words."""

from typing import TYPE_CHECKING

import polars as pl

from chirplab.core.errors import check_choice
from chirplab.core.results import Result

if TYPE_CHECKING:
    from matplotlib.axes import Axes

CONTRASTS = ("level", "change")
FEWEST_AGENTS_IN_PUBLIC = 10


class WordsResult(Result):
    """One row for each contrast and word, from the highest `z` to the lowest.

    `high_rate` and `low_rate` are uses in 10,000 words, and `n_agents` counts those who use the word.
    `p_holm` corrects for the number of words. `may_be_name` marks a word that is part of an agent's id, a
    given name or a handle, or that is nearly always capitalised. The further table "contrasts" says how much
    each contrast rests on.

    Examples
    --------
    >>> import chirplab
    >>> rows = {"agent": range(40), "week": [1] * 40, "score": [80, 20] * 20}
    >>> words = chirplab.measure_words(rows | {"text": ["lovely Ada", "solid"] * 20}, rows)
    >>> words.without_names().tidy()["word"].to_list()
    ['lovely', 'solid']

    References
    ----------
    Monroe, Colaresi and Quinn (2008), Fightin' words, Political Analysis 16.
    """

    title = "Words that go with high and low scores"
    shown_columns = ("contrast", "word", "log_odds", "z", "p_holm", "high_rate", "low_rate", "n_agents")

    def top(self, count: int = 10) -> pl.DataFrame:
        """The rows of the `count` strongest words on each side of each contrast."""
        place = pl.col("z").abs().rank("ordinal", descending=True).over("contrast", pl.col("z") > 0)
        return self.table.filter(place <= count, pl.col("z") != 0)

    def without_names(self) -> "WordsResult":
        """The result without possible names, and without words that fewer than ten agents use."""
        kept = self.table.filter(~pl.col("may_be_name"), pl.col("n_agents") >= FEWEST_AGENTS_IN_PUBLIC)
        return WordsResult(kept, self.settings, self.dropped, self.details)

    def plot(self, ax: "Axes | None" = None, contrast: str = "level", count: int = 10) -> "Axes":
        """Draw the z of the `count` strongest words on each side of "level" or "change"."""
        from chirplab.plots.words import plot_words

        return plot_words(self.top(count).filter(contrast=check_choice("contrast", contrast, CONTRASTS)), ax)

    def _shown(self) -> pl.DataFrame:
        return self.top().select(self.shown_columns)

    def _footnotes(self) -> list[str]:
        notes = self.details["contrasts"].drop_nulls("note").select("contrast", "note")
        return [*(f"{contrast}: {note}" for contrast, note in notes.rows()), *super()._footnotes()]
