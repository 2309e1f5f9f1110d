"""From posts to their compact embeddings, which are all that any trait needs of them."""

import threading
from collections.abc import Iterable, Iterator
from functools import cache

import numpy as np
import polars as pl

from chirplab.core.executor import Executor
from chirplab.core.progress import track
from chirplab.core.workers import as_executor
from chirplab.scoring.embedded.cleaning import spell_emoji, without_links
from chirplab.scoring.embedded.download import MODEL
from chirplab.scoring.embedded.language import unreadable
from chirplab.scoring.embedded.model import MiniLM
from chirplab.scoring.embedded.sentence_model import SentenceModel
from chirplab.scoring.embedded.vocabulary import vocabulary
from chirplab.scoring.texts import check_texts

METHOD = 2  # raised with any change that moves an embedding or a score, so that studies score again
POSTS_PER_TASK = 256
RANDOM_DIRECTIONS = 39  # with the trait, 40: first place has a chance of 2.5%

_loading = threading.Lock()


def load_encoder(name: str) -> MiniLM | SentenceModel:
    """This process's one copy of a model."""
    with _loading:
        return _encoder(name)


@cache
def _encoder(name: str) -> MiniLM | SentenceModel:
    return MiniLM() if name == MODEL else SentenceModel(name)


def embedding_kind(encoder: str) -> str:
    """Embeddings of one kind can be stored and used together."""
    return f"{encoder}, method {METHOD}"


def read_posts(posts: pl.DataFrame, english_only: bool = True) -> pl.DataFrame:
    """Replace `text` and its tag, `language`, by the cleaned `text`, its `pieces` and a `note`.

    `note` is the reason why a post cannot be scored, and such a post has no pieces.
    """
    texts = without_links(posts["text"])
    spelled = spell_emoji(texts)
    pieces = vocabulary().pieces(spelled)
    note = unreadable(texts, posts["language"], pieces, english_only)
    return posts.drop("language").with_columns(
        text=spelled, note=note, pieces=pl.when(note.is_null()).then(pieces).otherwise(pieces.list.head(0))
    )


def embed_posts(encoder: str, posts: pl.DataFrame) -> pl.DataFrame:
    """Replace `text` and `language` by `note`, `pieces`, `length` in the encoder's tokens, and `vector`.

    Only a vector's direction counts, so it is kept in 8 bits, scaled to fill them.
    """
    model = load_encoder(encoder)
    posts = read_posts(posts, model.english_only)
    readable = posts["note"].is_null().to_numpy()
    vectors, lengths = np.zeros((posts.height, model.width), np.int8), np.zeros(posts.height, np.int32)
    if readable.any():
        sums, lengths[readable] = model.encode(*posts.filter(readable).select("text", "pieces"))
        vectors[readable] = np.rint(127 * sums / abs(sums).max(axis=1, keepdims=True))
    return posts.drop("text").with_columns(length=lengths, vector=pl.Series(vectors))


def stream_embeddings(
    encoder: str, batches: Iterable[pl.DataFrame], total: int, executor: Executor | None
) -> Iterator[pl.DataFrame]:
    """`embed_posts` in parallel and in order, with progress towards `total` posts."""
    tasks = (task for batch in batches for task in batch.iter_slices(POSTS_PER_TASK))
    with track("Embedding posts", total) as advance:
        for embedded in as_executor(executor).stream(embed_posts, encoder, tasks):
            yield embedded
            advance(embedded.height)


def embed_texts(texts: Iterable[str | None], encoder: str, executor: Executor | None = None) -> pl.DataFrame:
    """A row for each text, taken as one post without a language tag. A repeated text is embedded once."""
    # Half an emoji, as left by a cut, is no valid text.
    valid = [(text or "").encode(errors="ignore").decode() for text in check_texts(texts)]
    posts = pl.DataFrame({"text": pl.Series(valid, dtype=pl.String)})
    distinct = posts.unique(maintain_order=True).with_columns(key="text", language=pl.lit(None, pl.String))
    parts = list(stream_embeddings(encoder, [distinct], distinct.height, executor))
    embedded = pl.concat(parts or [embed_posts(encoder, distinct)])
    return posts.join(embedded, left_on="text", right_on="key", maintain_order="left").drop("text")


def unit_vectors(embedded: pl.DataFrame) -> np.ndarray:
    """The embeddings at length 1; zeros for a post that has none."""
    vectors = embedded["vector"].to_numpy().astype(np.float64)
    return vectors / np.sqrt(np.einsum("ij,ij->i", vectors, vectors)).clip(1)[:, None]


def piece_vectors() -> np.ndarray:
    """A unit vector for each word piece, as it enters the default model: out of any context."""
    model = load_encoder(MODEL)
    assert isinstance(model, MiniLM)
    vectors = model.input_vectors.astype(np.float32)
    vectors -= vectors.mean(axis=1, keepdims=True)
    vectors /= np.sqrt(np.einsum("ij,ij->i", vectors, vectors))[:, None]
    return vectors


def random_directions(embedded: pl.DataFrame) -> np.ndarray:
    """Each post's place on fixed random directions of the embedding, for the topic check."""
    vectors = unit_vectors(embedded)
    # RandomState's stream is frozen, so the check gives the same answer under any NumPy.
    return vectors @ np.random.RandomState(0).standard_normal((vectors.shape[1], RANDOM_DIRECTIONS))
