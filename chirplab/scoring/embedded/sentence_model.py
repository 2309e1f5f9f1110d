"""Any sentence-transformers model as the encoder. It needs the extra `chirplab[encoders]`."""

import threading
from itertools import pairwise

import numpy as np
import polars as pl

from chirplab.scoring.embedded.download import ModelUnavailableError, first_line

MAX_CHUNK_TOKENS = 512
ROOM_FOR_MARKERS = 8  # and for a chunk that is cut a little differently on its own


class SentenceModel:
    """Runs on a GPU where PyTorch finds one. Threads take turns, since PyTorch uses every core itself."""

    def __init__(self, name: str) -> None:
        try:
            from sentence_transformers import SentenceTransformer
        except ImportError as error:
            raise ModelUnavailableError(
                f"The encoder {name} needs sentence-transformers. Run: pip install 'chirplab[encoders]'"
            ) from error
        from huggingface_hub import ModelCard

        try:
            self._model = SentenceTransformer(name)
        except Exception as error:  # the hub, its HTTP client, the disk and PyTorch each raise their own
            raise ModelUnavailableError(
                f"Cannot load the encoder {name} ({first_line(error)}). "
                "Name a sentence-transformers model on Hugging Face, or its folder."
            ) from error
        self._turn = threading.Lock()
        self.width = len(self._model.encode("a"))
        card = ModelCard(self._model._model_card_text or "---\n{}\n---\n", ignore_metadata_errors=True)
        self.english_only = card.data.get("language") in ("en", ["en"])

    def encode(self, texts: pl.Series, pieces: pl.Series) -> tuple[np.ndarray, np.ndarray]:
        """Each text's sum of its chunks' embeddings, weighted by their tokens, and the number of tokens."""
        with self._turn:
            chunks = [(row, *chunk) for row, text in enumerate(texts) for chunk in self._chunks(text)]
            rows, parts, tokens = zip(*chunks, strict=True)
            vectors = self._model.encode(list(parts), show_progress_bar=False)
        sums = np.zeros((len(texts), self.width))
        np.add.at(sums, list(rows), vectors * np.array(tokens)[:, None])
        return sums, np.bincount(rows, tokens)

    def _chunks(self, text: str) -> list[tuple[str, int]]:
        """Even parts that fit the model, which would silently cut a longer text."""
        spans = self._model.tokenizer(
            text, add_special_tokens=False, return_offsets_mapping=True, verbose=False
        )["offset_mapping"] or [(0, 0)]
        room = min(self._model.max_seq_length, MAX_CHUNK_TOKENS) - ROOM_FOR_MARKERS
        parts = np.array_split([start for start, _ in spans], -(-len(spans) // room))
        bounds = pairwise([*(part[0] for part in parts), len(text)])
        return [(text[start:end], len(part)) for (start, end), part in zip(bounds, parts, strict=True)]
