"""The default scorer: where a text lies on the axis between a trait's example texts."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from scipy.special import expit

from chirplab.core.errors import InputError
from chirplab.core.executor import Executor
from chirplab.core.files import PathLike
from chirplab.core.kernels import Array
from chirplab.core.workers import as_executor
from chirplab.scoring.embedded.model import LAYERS, MODEL, REVISION, WIDTH, clean_text, encoder
from chirplab.scoring.options import EMBEDDED
from chirplab.scoring.texts import NO_WORDS, check_texts
from chirplab.scoring.traits import DEFAULT_TRAIT, Trait, load_trait

METHOD = 1  # raised with any change that moves a score, so that studies score again
MIN_EXAMPLES = 2
RIDGE = 2.0  # in units of the examples' mean variance
POLE_LOG_ODDS = np.log(90 / 10)  # the poles' mean examples lie at 10 and 90
PRIOR_PIECES = 4  # added to every text, so that a word or two cannot give an extreme score
RANDOM_DIRECTIONS = 39  # with the trait, 40: first place has a chance of 2.5%
TEXTS_PER_TASK = 16
WORDS_IN_RATIONALE = 3

SCHEMA = pl.Schema(
    {"score": pl.Int32(), "rationale": pl.String(), "note": pl.String(), "directions": pl.List(pl.Float32)}
)
_OTHER_SCRIPT = re.compile(r"[^\W\d_\x00-\u02ff\u1e00-\u1eff\uff21-\uff5a\U0001d400-\U0001d7ff]")
_LETTER = re.compile(r"[^\W\d_]")

Row = tuple[int | None, str | None, str | None, list[float] | None]


@dataclass(frozen=True, eq=False)
class Scale:
    """The first row of `axes` gives log odds of the high pole; the others are random directions."""

    low: str
    high: str
    midpoint: Array
    axes: Array


class EmbeddedScorer:
    """Scores English texts on this machine, with a 23 MB model that is downloaded on first use.

    A text's embedding e is the mean vector of all its n word pieces. With m₀ and m₁ the mean embeddings
    of each pole's examples and S their pooled covariance, the axis is Fisher's discriminant with a ridge,
    w = (S + 2·mean(diag S)·I)⁻¹ (m₁ − m₀), scaled so that w·(m₁ − m₀) = 2·ln 9. Then

        score = round(100 · logistic(w·(e − (m₀ + m₁)/2) · n/(n + 4))).

    A score describes the style of a text, not anything about its author.

    Parameters
    ----------
    trait
        A `Trait`, the name of a built-in one, or the path of a trait file.
    """

    name = EMBEDDED

    def __init__(self, trait: Trait | PathLike = DEFAULT_TRAIT) -> None:
        self.trait = load_trait(trait)
        if min(len(self.trait.low_examples), len(self.trait.high_examples)) < MIN_EXAMPLES:
            raise InputError(
                f"The embedded scorer learns {self.trait.name} from its examples. Give low_examples and "
                f"high_examples at least {MIN_EXAMPLES} texts each (20 or more work better), or name an LLM."
            )

    @property
    def provenance(self) -> dict[str, Any]:
        """All that decides a score, so that a study can rebuild its scorer without the trait file."""
        model = {"model": MODEL, "revision": REVISION, "layers": LAYERS, "method": METHOD}
        examples = {"low": list(self.trait.low_examples), "high": list(self.trait.high_examples)}
        return model | {"low": self.trait.low, "high": self.trait.high, "examples": examples}

    @classmethod
    def from_provenance(cls, trait: str, provenance: dict[str, Any]) -> "EmbeddedScorer":
        """Return the scorer that made a stored set of scores."""
        examples = provenance["examples"]
        scorer = cls(Trait(trait, provenance["low"], provenance["high"], examples["low"], examples["high"]))
        if scorer.provenance != provenance:
            raise InputError(f"Another version of chirplab scored {trait}. Run `chirplab score` again.")
        return scorer

    def second_run(self) -> "EmbeddedScorer":
        """Return a scorer that works everything out afresh."""
        return EmbeddedScorer(self.trait)

    def score(self, texts: Iterable[str | None], executor: Executor | None = None) -> pl.DataFrame:
        """Score each text on its own, in full.

        Returns
        -------
        polars.DataFrame
            A row for each text, in order: an integer `score`, a `rationale` with the words that weighed
            most, and `directions`, its place on fixed random directions of the embedding. A text with no
            words, or mostly in another script than Latin, has nulls and the reason in `note`.
        """
        texts = check_texts(texts)
        place = {text: number for number, text in enumerate(dict.fromkeys(texts))}
        if not texts:
            return SCHEMA.to_frame()
        distinct = list(place)
        tasks = [
            distinct[first : first + TEXTS_PER_TASK] for first in range(0, len(distinct), TEXTS_PER_TASK)
        ]
        frames = as_executor(executor).stream(_score_texts, self._scale, tasks)
        return pl.concat(frames, rechunk=True)[[place[text] for text in texts]]

    @cached_property
    def _scale(self) -> Scale:
        low, high = self._embed("low_examples"), self._embed("high_examples")
        gap = high.mean(axis=0) - low.mean(axis=0)
        deviations = np.concatenate([low - low.mean(axis=0), high - high.mean(axis=0)])
        covariance = deviations.T @ deviations / len(deviations)
        if np.allclose(gap, 0, atol=1e-4) or np.allclose(covariance, 0):
            raise InputError(f"The examples of {self.trait.name} are too much alike. Write more varied ones.")
        axis = np.linalg.solve(covariance + RIDGE * covariance.diagonal().mean() * np.eye(WIDTH), gap)
        # RandomState's stream is frozen, so directions stored at different times stay comparable.
        directions = np.random.RandomState(0).standard_normal((WIDTH, RANDOM_DIRECTIONS))
        axes = np.vstack([axis * 2 * POLE_LOG_ODDS / (axis @ gap), directions.T])
        return Scale(self.trait.low, self.trait.high, low.mean(axis=0) + gap / 2, axes)

    def _embed(self, examples: str) -> Array:
        embeddings = []
        for number, text in enumerate(getattr(self.trait, examples), 1):
            pieces, reason = _pieces(text)
            if reason:
                raise InputError(f"{self.trait.name}, {examples}, item {number}: {reason}. Replace it.")
            embeddings.append(np.concatenate(list(encoder().vectors(pieces))).mean(axis=0, dtype=np.float64))
        return np.array(embeddings)


def _score_texts(scale: Scale, texts: list[str | None]) -> pl.DataFrame:
    return pl.DataFrame([_score_text(scale, text or "") for text in texts], SCHEMA, orient="row")


def _score_text(scale: Scale, text: str) -> Row:
    pieces, reason = _pieces(text)
    if reason:
        return None, None, reason, None
    total, contributions = np.zeros(WIDTH), []
    for vectors in encoder().vectors(pieces):
        centred = vectors - scale.midpoint
        total += centred.sum(axis=0)
        contributions.append(centred @ scale.axes[0])
    log_odds, *directions = (scale.axes @ total / (len(pieces) + PRIOR_PIECES)).tolist()
    score = round(100 * expit(log_odds))
    return score, _rationale(scale, pieces, np.concatenate(contributions)), None, directions


def _pieces(text: str) -> tuple[list[int], str | None]:
    """A text's word pieces, or why it cannot be scored."""
    text = clean_text(text)
    if not text.isascii() and 2 * len(_OTHER_SCRIPT.findall(text)) > len(_LETTER.findall(text)):
        return [], "not in English, the only language of the embedded scorer"
    pieces = encoder().pieces(text)
    return pieces, None if pieces else NO_WORDS


def _rationale(scale: Scale, pieces: list[int], contributions: Array) -> str:
    """The words that moved the score furthest towards each pole."""
    words, firsts = encoder().words(pieces)
    weight = dict.fromkeys(words, 0.0)
    for word, contribution in zip(words, np.add.reduceat(contributions, firsts).tolist(), strict=True):
        weight[word] += contribution
    ranked = sorted(filter(str.isalpha, weight), key=weight.__getitem__)
    sides = {
        scale.low: [word for word in ranked[:WORDS_IN_RATIONALE] if weight[word] < 0],
        scale.high: [word for word in ranked[::-1][:WORDS_IN_RATIONALE] if weight[word] > 0],
    }
    return (
        " ".join(f"Towards {pole}: {', '.join(words)}." for pole, words in sides.items() if words)
        or "No word stands out."
    )
