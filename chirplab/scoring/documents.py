"""From the scores of posts to the score of each document, with its standard error."""

import polars as pl

from chirplab.core.tables import Table, as_frame, check_ids, check_numbers, check_weeks

KEYS = ["agent", "week"]


def document_scores(posts: Table) -> pl.DataFrame:
    """Average each agent's post scores within each week.

    With yᵢ the scores of a document's n posts, its score is their mean ȳ, and its standard error √(s²/n).
    s² is the variance within documents, pooled over all of them: Σ Σᵢ (yᵢ − ȳ)² / Σ (n − 1). So a document
    of one post has an error too, unless no document has two.

    Parameters
    ----------
    posts
        `agent`, `week` and `score`, a row for each post. Posts without a score do not count.

    Returns
    -------
    polars.DataFrame
        `agent`, `week`, `score`, `std_error` and `n_posts`, as the estimators take them. The last three
        are null for a document with no scored post.

    References
    ----------
    Shrout and Fleiss (1979), Intraclass correlations: uses in assessing rater reliability, case 1.

    Examples
    --------
    >>> import polars as pl
    >>> posts = {"agent": ["a", "a", "b"], "week": [1, 1, 1], "score": [40, 46, 70]}
    >>> document_scores(posts).with_columns(pl.col("std_error").round(2)).rows()
    [('a', 1, 43.0, 3.0, 2), ('b', 1, 70.0, 4.24, 1)]
    """
    table = as_frame(posts, "posts", [*KEYS, "score"])
    checked = pl.DataFrame(
        [
            check_ids(table["agent"], "posts"),
            check_weeks(table["week"], "posts"),
            check_numbers(table["score"], "posts"),
        ]
    )
    return with_errors(checked.group_by(KEYS, maintain_order=True).agg(MOMENTS))


_score = pl.col("score")
MOMENTS = [_score.mean(), _score.var().alias("variance"), _score.count().cast(pl.Int32).alias("n_posts")]


def with_errors(documents: pl.DataFrame) -> pl.DataFrame:
    """Replace the `variance` of `MOMENTS` by the pooled `std_error`."""
    n = pl.col("n_posts")
    pooled = (pl.col("variance") * (n - 1)).sum() / (n - 1).sum()
    return (
        documents.with_columns(n.replace(0, None))
        .with_columns(variance=(pooled / n).sqrt().fill_nan(None))
        .rename({"variance": "std_error"})
    )
