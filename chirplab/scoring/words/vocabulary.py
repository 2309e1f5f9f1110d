"""Texts as counts of words, and which of those words may be names."""

from collections.abc import Iterable

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from chirplab.core.kernels import Array

SINGLE = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Extended_Pictographic}"  # each character is a word
LETTER = rf"[\w--{SINGLE}--\p{{Variation_Selector}}--\p{{Join_Control}}]"
WORD = rf"[{SINGLE}]|{LETTER}+(?:'{LETTER}+)*"
LINK = r"(?i:https?://|www\.)[[:graph:]]*"
HANDLE = r"[[:word:].+-]*@[\w.@-]+|\b[uU]/[\w-]+"  # e-mail addresses too
LONGEST_WORD = 30  # characters; in a script without spaces, a longer run is a quotation
LOWER_CASE_SHARE = 0.1  # of its uses; a word with fewer in lower case may be a name


class Vocabulary:
    """Numbers the words in the order that they come. Links, handles and numbers are not words."""

    def __init__(self) -> None:
        self._words = pa.nulls(0, pa.large_string())
        self._handles: set[str] = set()
        self._lower_case_excess = np.zeros(0)

    def count(self, texts: pl.Series) -> sparse.csr_array:
        """Texts × words so far. Only the distinct pieces between spaces meet a regular expression."""
        split = pc.ascii_split_whitespace(_as_arrow(texts))
        pieces = split.values.dictionary_encode()
        shape = len(texts), len(pieces.dictionary)
        ones = np.ones(len(pieces), np.float32)
        # Arrow's own `to_numpy` would import pandas.
        columns, starts = np.from_dlpack(pieces.indices), np.from_dlpack(split.offsets)
        in_texts = sparse.csr_array((ones, columns, starts), shape)
        found = self._words_in(pieces.dictionary)
        word = self._number(found["word"])
        piece, n_words = found["piece"].to_numpy(), len(self._words)
        uses = in_texts.sum(axis=0)[piece] * (found["is_lower_case"].to_numpy() - LOWER_CASE_SHARE)
        self._lower_case_excess = padded(self._lower_case_excess, n_words) + np.bincount(word, uses, n_words)
        return in_texts @ sparse.csr_array((np.ones(len(word)), (piece, word)), (shape[1], n_words))

    def table(self, names: Iterable[str]) -> pl.DataFrame:
        """Each `word`, and whether it `may_be_name`: part of a name or handle, or seldom in lower case."""
        words = pl.Series("word", self._words)
        parts = _name_parts(pl.Series([*names, *self._handles], dtype=pl.String)).implode()
        stem = words.str.replace("'.*", "")
        capitalised = pl.Series(self._lower_case_excess < 0) & (stem != "i")
        return pl.DataFrame(
            [words, (stem.is_in(parts) | words.is_in(parts) | capitalised).alias("may_be_name")]
        )

    def _words_in(self, pieces: pa.Array) -> pl.DataFrame:
        text = _normalised(pl.Series(pieces)).str.replace_all(LINK, " ")
        handles = text.str.extract_all(HANDLE).explode().drop_nulls()
        self._handles.update(handles.str.extract(r"([^@/]+)(?:@.*)?$").drop_nulls())
        written, word = pl.col("written"), pl.col("written").str.to_lowercase()
        return (
            pl.DataFrame({"written": text.str.replace_all(HANDLE, " ").str.extract_all(WORD)})
            .with_row_index("piece")
            .explode("written")
            .filter(written.str.contains(rf"[\p{{L}}{SINGLE}]"), written.str.len_chars() <= LONGEST_WORD)
            .select("piece", word=word, is_lower_case=written == word)
        )

    def _number(self, words: pl.Series) -> Array:
        numbered = pa.concat_arrays([self._words, _as_arrow(words)]).dictionary_encode()
        numbers, self._words = numbered.indices[len(self._words) :], numbered.dictionary
        return np.from_dlpack(numbers)


def padded(sums: Array, n_words: int) -> Array:
    """Sums over an earlier vocabulary, with zeros for the words that have come since."""
    return np.concatenate([sums, np.zeros((n_words - len(sums), *sums.shape[1:]))])


def _as_arrow(text: pl.Series) -> pa.Array:
    return text.to_arrow(compat_level=pl.CompatLevel.oldest())


def _normalised(text: pl.Series) -> pl.Series:
    return text.str.normalize("NFKC").str.replace_all("’", "'", literal=True)


def _name_parts(names: pl.Series) -> pl.Series:
    """AdaKing_92 gives adaking_92, adaking, ada and king."""
    names = _normalised(names)
    apart = names.str.replace_all(r"(\p{Ll})(\p{Lu})", "$1 $2")
    forms = [names, *(form.str.replace_all(r"[\d_']", " ") for form in (names, apart))]
    return pl.concat(forms).str.to_lowercase().str.extract_all(WORD).explode().drop_nulls().unique()
