"""The table of reply choice estimates."""

from typing import TYPE_CHECKING

from chirplab.core.results import Result

if TYPE_CHECKING:
    from matplotlib.axes import Axes

NOTE = "Anything that goes with the score, such as a shared interest, may be what draws the reply."
ASSUMPTIONS: dict[str, tuple[str, ...]] = {
    "adjusted": (
        "A post's appeal is the same to all repliers, apart from the terms of the model.",
        "Nothing else that goes with the score, such as a shared interest or a friendship, draws replies.",
        "Post scores have no error, unless their reliability is given. Noise pulls the effect towards 0.",
    )
}


class ReplyChoiceResult(Result):
    """One row for each term; the first, `absdiff`, has the `verdict`. `n_obs` counts the replies in swaps.

    Examples
    --------
    >>> import chirplab
    >>> posts = chirplab.simulate_forum(threads=200).posts
    >>> result = chirplab.estimate_reply_choice(posts)
    >>> isinstance(result, chirplab.ReplyChoiceResult)
    True

    References
    ----------
    `estimate_reply_choice` returns this, and describes the method. `Result` lists the parameters.
    """

    title = "Reply choice"
    shown_columns = ("term", "estimate", "ci_low", "ci_high", "p_value", "n_obs", "verdict", "note")

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw each term's rate ratio with its 95% interval."""
        from chirplab.plots.conversation import plot_reply_choice

        return plot_reply_choice(self.table, ax)
