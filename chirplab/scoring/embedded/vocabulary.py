"""The default model's word pieces: how a text is cut into them, and tables of which post has which."""

import json
from functools import cache
from itertools import chain
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
from scipy import sparse

from chirplab.core.files import read_text
from chirplab.scoring.embedded.download import model_file

SIZE = 30_522
UNKNOWN, FIRST, LAST = 100, 101, 102  # the ids of [UNK] and of the markers [CLS] and [SEP]


class Vocabulary:
    """Safe to share between threads."""

    def __init__(self) -> None:
        from tokenizers import Tokenizer

        with model_file("tokenizer.json") as path:
            # With no added tokens, a post that says [SEP] is read as plain text.
            settings = json.loads(read_text(path)) | {"added_tokens": [], "padding": None, "truncation": None}
            tokenizer = Tokenizer.from_str(json.dumps(settings))
            # sentence-transformers holds tokenizers below version 1, which has no compile().
            self._tokenizer: Any = tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer
            self.ids: dict[str, int] = settings["model"]["vocab"]
        self.spelling = pl.Series(sorted(self.ids, key=self.ids.__getitem__))
        self.continues_word = self.spelling.str.starts_with("##").to_numpy()
        self.is_word = self.spelling.str.contains(r"^\p{L}{2,}$").to_numpy()

    def pieces(self, texts: pl.Series) -> pl.Series:
        """For each text, a list of the ids of its word pieces, without those that the model does not know."""
        lists = [self._tokenizer.encode(text, add_special_tokens=False).ids for text in texts.to_list()]
        bounds = np.cumsum([0, *map(len, lists)])
        ids = np.fromiter(chain.from_iterable(lists), np.uint16, bounds[-1])
        bounds -= np.flatnonzero(ids == UNKNOWN).searchsorted(bounds)
        return pl.Series("pieces", pa.LargeListArray.from_arrays(bounds, ids[ids != UNKNOWN]))


@cache
def vocabulary() -> Vocabulary:
    """This process's copy."""
    return Vocabulary()


def occurrences(pieces: pl.Series) -> sparse.csr_array:
    """Posts by pieces, with an entry of 1 for each use of a piece, in the order of the text."""
    ids = pieces.to_arrow().flatten().to_numpy()
    bounds = np.r_[0, pieces.list.len().to_numpy().cumsum(dtype=np.int64)]
    return sparse.csr_array((np.ones(len(ids)), ids.astype(np.int32), bounds), (len(pieces), SIZE))


def word_features(pieces: pl.Series) -> sparse.csr_array:
    """Posts by pieces: 1/√d for each of a post's d distinct pieces."""
    features = occurrences(pieces)
    features.sum_duplicates()
    distinct = np.diff(features.indptr)
    features.data = np.repeat(1 / np.sqrt(distinct.clip(1)), distinct)
    return features
