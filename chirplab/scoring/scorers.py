"""From options to a scorer of either kind."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from chirplab.core.files import PathLike
from chirplab.scoring.options import ScorerOptions
from chirplab.scoring.traits import load_trait

if TYPE_CHECKING:
    import polars as pl

    from chirplab.scoring.embedded.scorer import EmbeddedScorer
    from chirplab.scoring.llm_scorer import LLMScorer

JOURNAL_FILE = "answers.sqlite"  # its name in a study's journal folder


@contextmanager
def open_scorer(
    options: ScorerOptions, journal: PathLike | None, read_only: bool = False
) -> Iterator["EmbeddedScorer | LLMScorer"]:
    """Yield the embedded scorer, or if a model is named the LLM scorer, its answers kept in `journal`."""
    trait = load_trait(options.trait)
    if options.model is None:
        from chirplab.scoring.embedded.scorer import EmbeddedScorer

        yield EmbeddedScorer(trait, options.encoder)
        return
    from chirplab.llm.client import LLMClient
    from chirplab.scoring.llm_scorer import DEFAULT_PARAMETERS, LLMScorer
    from chirplab.scoring.prompt import read_prompt

    prompt = None if options.prompt is None else read_prompt(options.prompt)
    with LLMClient(options, journal, DEFAULT_PARAMETERS, read_only) as client:
        yield LLMScorer(trait, client, prompt, options.context_tokens)


def score_texts(
    texts: Iterable[str | None], *, journal: PathLike = JOURNAL_FILE, **options: object
) -> "pl.DataFrame":
    """Score texts without a study.

    Parameters
    ----------
    texts
        One text for each score. The embedded scorer reads each as one post.
    journal
        The file that keeps an LLM's answers, so that none is bought twice. The embedded scorer makes none.
    **options
        The options of `Study.score` that choose a scorer, such as `trait`, `model` and `base_url`.

    Returns
    -------
    polars.DataFrame
        A row for each text, in order: `score`, `rationale`, and in `note` the reason for a null score.

    Examples
    --------
    >>> import chirplab
    >>> scores = chirplab.score_texts(["Rebuilt the gearbox.", "What a lovely, cosy evening!"])["score"]
    >>> scores[0] < scores[1]
    True

    References
    ----------
    The manual's page on the methods behind the scores, docs/scoring-methods.md.
    """
    with open_scorer(ScorerOptions(**options), journal) as scorer:  # type: ignore[arg-type]
        return scorer.score(texts).select("score", "rationale", "note")
