"""Which words separate high from low documents, and which go with an agent's own changes?"""

from collections.abc import Iterable

import numpy as np
import polars as pl
from scipy import sparse, special

from chirplab.core.errors import InputError
from chirplab.core.kernels import Array
from chirplab.core.multiplicity import holm
from chirplab.core.tables import Table, as_frame, check_ids, check_scores, check_weeks, common_ids
from chirplab.scoring.words.log_odds import MOST_WORDS, PRIOR_SHARE, Contrast
from chirplab.scoring.words.result import CONTRASTS, WordsResult
from chirplab.scoring.words.vocabulary import Vocabulary

KEYS = ["agent", "week"]
FEWEST_AGENTS = 5  # who use a word
PART_BYTES = 2**23  # of text, counted at a time
NO_SIDES = {
    "level": "The documents have no scores that vary.",
    "change": "No agent has documents both well above and well below its own mean.",
}


def measure_words(documents: Table, scores: Table, *, names: Iterable[str] = ()) -> WordsResult:
    """Find the words that most separate high from low scores, by weighted log-odds.

    The contrast "level" sets the highest third of the documents against the lowest third. "change" does the
    same with each score less its agent's mean, and weights each agent equally on both sides, so that its
    lasting habits cancel. With y a word's count among a side's n words, p its share of both sides and m a
    tenth of all words,

        log_odds = logit((y_high + m·p) / (n_high + m)) − logit((y_low + m·p) / (n_low + m))

    No agent counts for more than 1,000 words on a side. `z_words` is the published z, which takes each use of
    a word as independent. `z` is no larger than the agreement between agents allows, so one prolific agent or
    one long document cannot make a word stand out. Words that fewer than five agents use are left out.

    Parameters
    ----------
    documents
        `agent`, `week` and `text`. Several rows of one agent and week, such as posts, are one document.
    scores
        `agent`, `week` and `score`, from any scorer.
    names
        Agents' names other than their ids, for the column `may_be_name`.

    Returns
    -------
    WordsResult

    Examples
    --------
    >>> import chirplab
    >>> keys = {"agent": range(40), "week": [1] * 40}
    >>> documents = keys | {"text": ["a lovely day", "a solid day"] * 20}
    >>> words = chirplab.measure_words(documents, keys | {"score": [80, 20] * 20})
    >>> words.top(1)["word"].to_list()
    ['lovely', 'solid']

    References
    ----------
    Monroe, Colaresi and Quinn (2008), Fightin' words: lexical feature selection and evaluation for
    identifying the content of political conflict, Political Analysis 16.
    """
    texts, scored = as_frame(documents, "documents", [*KEYS, "text"]), check_scores(scores)
    if texts["text"].dtype not in (pl.String, pl.Categorical, pl.Enum):
        raise InputError(f"documents: column 'text' holds {texts['text'].dtype}. Convert it to text.")
    ids = common_ids(check_ids(texts["agent"], "documents"), scored["agent"])
    texts = texts.select(ids[0], check_weeks(texts["week"], "documents"), pl.col("text").cast(pl.String))
    keys, scored = texts.select(KEYS).unique(), scored.with_columns(ids[1])
    if keys.join(scored, on=KEYS)["score"].count() == 0:
        raise InputError(
            "No document has a score. Check that documents and scores use the same ids and weeks."
        )
    bytes_so_far = pl.col("text").str.len_bytes().fill_null(0).cast(pl.Int64).cum_sum()
    parts = texts.sort("agent").group_by(
        bytes_so_far.max().over("agent").alias("part") // PART_BYTES, maintain_order=True
    )
    return words_by_part(
        keys, scored, (part for _, part in parts), [names] if isinstance(names, str) else names
    )


def words_by_part(
    keys: pl.DataFrame, scores: pl.DataFrame, parts: Iterable[pl.DataFrame], names: Iterable[str]
) -> WordsResult:
    """`keys` names every document. Each of `parts` has all the documents of some agents, with their text."""
    scored = keys.join(scores.select(*KEYS, "score").drop_nulls(), on=KEYS).sort(KEYS)
    shifted = pl.col("score") - pl.col("score").first().over("agent")  # exactly 0 if the agent never changes
    change = pl.when(pl.len().over("agent") > 1).then(shifted - shifted.mean().over("agent"))
    sides = scored.with_columns(change=change).select(*KEYS, level=_side("score"), change=_side("change"))
    vocabulary, contrasts = Vocabulary(), {name: Contrast(balanced=name == "change") for name in CONTRASTS}
    for part in parts:
        rows = part.select(*KEYS, pl.col("text").fill_null("")).join(sides, on=KEYS)
        if rows.height:
            counts, agent = vocabulary.count(rows["text"]), rows["agent"].rank("dense").to_numpy() - 1
            for name, contrast in contrasts.items():
                contrast.add(*(_by_agent(counts, agent, (rows[name] == side).to_numpy()) for side in (1, -1)))

    words = vocabulary.table([*keys["agent"].unique().cast(pl.String), *names])
    tables = {name: _tested(name, words, contrast) for name, contrast in contrasts.items()}
    summary = [_summary(name, sides, contrasts[name], table) for name, table in tables.items()]
    return WordsResult(
        pl.concat(tables.values()),
        {"prior_share": PRIOR_SHARE, "most_words": MOST_WORDS, "fewest_agents": FEWEST_AGENTS},
        {
            "documents without a score": keys.height - scored.height,
            "scores without a document": scores["score"].count() - scored.height,
        },
        {"contrasts": pl.DataFrame(summary, schema_overrides={"note": pl.String})},
    )


def _side(column: str) -> pl.Expr:
    """1 in the highest third and −1 in the lowest. The mean settles the side of a very common value."""
    values = pl.col(column) - pl.col(column).min()
    high = (values >= values.quantile(2 / 3, "linear")) & (values > values.mean())
    low = (values <= values.quantile(1 / 3, "linear")) & (values < values.mean())
    return (high.cast(pl.Int8) - low.cast(pl.Int8)).fill_null(0)


def _by_agent(counts: sparse.csr_array, agent: Array, chosen: Array) -> sparse.csr_array:
    (rows,) = chosen.nonzero()
    return sparse.csr_array((np.ones(len(rows)), (agent[rows], rows)), (agent.max() + 1, len(agent))) @ counts


def _tested(name: str, words: pl.DataFrame, contrast: Contrast) -> pl.DataFrame:
    table = words.hstack(contrast.table()).filter(
        pl.col("n_agents") >= FEWEST_AGENTS, pl.col("z").is_finite()
    )
    p_holm = pl.Series("p_holm", holm(2 * special.ndtr(-np.abs(table["z"].to_numpy()))))
    return table.select(
        pl.lit(name).alias("contrast"),
        "word",
        "log_odds",
        "z",
        p_holm,
        "z_words",
        "high_rate",
        "low_rate",
        "n_agents",
        "may_be_name",
    ).sort(-pl.col("z").round(9), "word")


def _summary(name: str, sides: pl.DataFrame, contrast: Contrast, table: pl.DataFrame) -> dict[str, object]:
    if contrast.balanced:
        sides = sides.filter((pl.col(name).max() - pl.col(name).min()).over("agent") == 2)
    high, low = (int((sides[name] == side).sum()) for side in (1, -1))
    why_empty = f"No word is used by {FEWEST_AGENTS} agents." if high and low else NO_SIDES[name]
    return {
        "contrast": name,
        "high_documents": high,
        "low_documents": low,
        "n_agents": contrast.n_agents,
        "n_words": table.height,
        "note": None if table.height else why_empty,
    }
