import polars as pl
import pytest

from chirplab.scoring.embedded.embeddings import read_posts
from chirplab.scoring.embedded.language import GARBLED, NOT_ENGLISH
from chirplab.scoring.texts import NO_WORDS

FOREIGN = [
    "Ich habe heute das Getriebe repariert und es läuft gut",
    "Pasé un día precioso con mi hermana, la quiero mucho",
    "Hôm nay tôi đã sửa hộp số",
    "Je ne sais pas quoi faire ce soir 😍😍😍",
    "Ik heb vandaag de hele dag gewerkt",
    "Wir sehen uns morgen im Büro https://example.org/see-you-in-the-office",
    "Спасибо, увидимся завтра утром",
    "今天天气很好 ok",
]
ENGLISH = [
    *["lol", "ok", "haha same", "die die die", "omg lol wtf", "lmaooo nahhh bruhh", "gm frens wagmi ngmi"],
    *["Los Angeles Lakers vs San Antonio", "Messi Ronaldo Neymar Mbappe", "#fedup #savenhs #staysafe", "😍"],
    *["sudo apt install numpy scipy pandas", "A naïve café, “déjà vu”… £5 ± 2°", "Is π less than 4?", "42"],
]


def notes(texts, tag=None, english_only=True):
    return read_posts(pl.DataFrame({"text": texts, "language": tag}), english_only)["note"].to_list()


@pytest.mark.parametrize("tag", [None, "", "und", "qme"])
def test_without_a_tag_foreign_posts_are_found_and_short_english_ones_kept(tag):
    assert notes(FOREIGN + ENGLISH, tag) == [NOT_ENGLISH] * len(FOREIGN) + [None] * len(ENGLISH)


@pytest.mark.parametrize("tag", ["en", "EN-gb", "en_US", "English", "eng", "de,en", '["fr", "en"]'])
def test_an_english_tag_counts_before_the_identifier_but_not_before_the_script(tag):
    assert notes([FOREIGN[0], FOREIGN[-1]], tag) == [None, NOT_ENGLISH]


@pytest.mark.parametrize("tag", ["de", "pt-BR", "French", "ben"])
def test_another_tag_is_believed(tag):
    assert notes(["Danke", "[removed]"], tag) == [NOT_ENGLISH, NO_WORDS]


@pytest.mark.parametrize("english_only", [True, False])
def test_garbled_text_gets_no_score_from_any_model(english_only):
    texts = ["Спасибо, увидимся завтра", "see you tomorrow 😍💕", "I don’t know", "voilà tout"]
    garbled = [text.encode().decode("latin-1") for text in texts] + ["I don’t".encode().decode("cp1252")]
    assert notes(garbled, "en", english_only) == [GARBLED] * 5


def test_a_multilingual_model_gets_every_language():
    assert notes([*FOREIGN, "สวัสดี", "..."], "de", english_only=False) == [None] * 9 + [NO_WORDS]


@pytest.mark.slow
def test_real_english_is_kept_and_real_japanese_is_not(shared_data):
    english = pl.concat(
        [
            pl.read_csv(shared_data / "rated-text" / "emobank.csv")["text"],
            pl.read_csv(shared_data / "labelled-text" / "texts.csv")["text_short"],
        ]
    )
    found = notes(english)
    assert found.count(NOT_ENGLISH) <= 1 and GARBLED not in found  # one is partly French
    japanese = notes(pl.read_csv(shared_data / "rated-text" / "politeness-ja-test.csv")["Utterance"])
    assert japanese.count(NOT_ENGLISH) >= 0.99 * len(japanese)
