"""Which posts a model cannot read, and why."""

from functools import cache
from typing import Any

import polars as pl

from chirplab.scoring.embedded.vocabulary import occurrences, vocabulary
from chirplab.scoring.tags import tagged_english
from chirplab.scoring.texts import NO_WORDS

NOT_ENGLISH = "not in English, the only language of the model"
GARBLED = "in no readable language: the text's encoding is garbled"

# The identifier's classes that the model can read: English, its close kin, and text in no language.
LIKE_ENGLISH = ("en", "sco", "pcm", "zxx")
MIN_WORDS = 3  # fewer say too little about their language
MIN_SPLITS_PER_WORD = 0.3  # an English vocabulary cuts most foreign words, and few English ones
MAX_CHANCE_OF_ENGLISH = 0.01
CHARACTERS_TO_IDENTIFY = 1_000

_OTHER_SCRIPT = r"[\p{L}--\p{Latin}--\p{Common}]"
_NO_PROSE = r"\S*[#\\_=$\d]\S*|\p{So}"  # hashtags, code, formulas and emoji


def unreadable(texts: pl.Series, tags: pl.Series, pieces: pl.Series, english_only: bool) -> pl.Series:
    """The reason why each post gets no score, or null. A post's tag counts before the identifier's guess."""
    wordless = ~texts.str.contains(r"[\p{L}\p{N}\p{So}]")
    foreign = pl.zeros(len(texts), pl.Boolean, eager=True)
    if english_only:
        foreign = ~wordless & _foreign(texts, tags, pieces)
        wordless |= pieces.list.len() == 0
    reasons = {GARBLED: _garbled(texts), NOT_ENGLISH: foreign, NO_WORDS: wordless}
    notes = (pl.when(applies).then(pl.lit(reason)) for reason, applies in reasons.items())
    return pl.select(note=pl.coalesce(notes)).to_series()


def _foreign(texts: pl.Series, tags: pl.Series, pieces: pl.Series) -> pl.Series:
    by_tag = pl.select(tagged_english(pl.lit(tags.cast(pl.String)))).to_series()
    foreign = ~by_tag.fill_null(True)

    places = texts.str.contains(_OTHER_SCRIPT).arg_true()
    mixed = texts.gather(places)
    is_mostly_other = 2 * mixed.str.count_matches(_OTHER_SCRIPT) > mixed.str.count_matches(r"\p{L}")
    foreign.scatter(places.filter(is_mostly_other), True)

    splits = pl.Series(occurrences(pieces) @ vocabulary().continues_word)
    is_doubtful = splits >= MIN_SPLITS_PER_WORD * texts.str.count_matches(r"\S+")
    places = (by_tag.is_null() & ~foreign & is_doubtful).arg_true()
    prose = texts.gather(places).str.head(CHARACTERS_TO_IDENTIFY).str.replace_all(_NO_PROSE, " ")
    enough = prose.str.count_matches(r"\p{L}\S*") >= MIN_WORDS
    identified = [_chance_of_english(text) < MAX_CHANCE_OF_ENGLISH for text in prose.filter(enough)]
    return foreign.scatter(places.filter(enough), pl.Series(identified, dtype=pl.Boolean))


def _chance_of_english(text: str) -> float:
    return sum(chance for language, chance in _identifier().rank(text) if language in LIKE_ENGLISH)


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)


def _garbled(texts: pl.Series) -> pl.Series:
    """UTF-8 that was read in another encoding. The repair only detects it: it could be wrong."""
    # Such text has two characters in a row from beyond ASCII, or one that lost its partner to a space.
    garbled = texts.str.contains(r"[\u00c2-\u00f4\u221a\u201a\uf8ff\u0420\u0421\u0432][^\x00-\x7f]|\u00c3 ")
    if garbled.any():
        from ftfy import fix_encoding

        places = garbled.arg_true()
        garbled.scatter(places, [fix_encoding(text) != text for text in texts.gather(places)])
    return garbled
