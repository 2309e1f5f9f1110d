import math
from collections import Counter, defaultdict

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import chirplab
from chirplab.core.errors import InputError
from chirplab.scoring.words import measure

FILLER = [first + second for first in "bcdfghjklm" for second in ("an", "et", "ip", "ox", "um")]


def corpus(seed=0, agents=120, weeks=6, longest=60):
    """Agents have habits of their own, which have nothing to do with their scores."""
    rng, rows = np.random.default_rng(seed), []
    for agent in range(agents):
        habits, level = rng.dirichlet(np.full(len(FILLER), 0.5)), rng.normal(50, 10)
        for week in range(1, weeks + 1):
            text, change = " ".join(rng.choice(FILLER, rng.integers(5, longest), p=habits)), rng.normal(0, 5)
            rows.append((agent, week, text, level + change, level, change))
    return pl.DataFrame(rows, ["agent", "week", "text", "score", "level", "change"], orient="row")


def saying(rows, word, where):
    return rows.with_columns(text=pl.when(where).then(pl.col("text") + f" {word}").otherwise("text"))


def words_of(rows, contrast="level", **options):
    return chirplab.measure_words(rows, rows, **options).tidy().filter(contrast=contrast)


def literal(rows, contrast):
    values = (
        rows["score"] - rows.select(pl.col("score").mean().over("agent"))["score"] * (contrast == "change")
    ).to_numpy()
    lowest, highest = np.quantile(values, [1 / 3, 2 / 3])
    used = defaultdict(lambda: (Counter(), Counter()))
    for agent, text, value in zip(rows["agent"], rows["text"], values, strict=True):
        if not lowest < value < highest:
            used[agent][int(value <= lowest)].update(text.split())
    weighted = []
    for sides in used.values():
        most = min(1000, *(side.total() for side in sides)) if contrast == "change" else 1000
        weighted.append(
            [Counter({w: n * min(1, most / side.total()) for w, n in side.items()}) for side in sides]
        )
    n_high, n_low = (sum(agent[side].total() for agent in weighted) for side in (0, 1))
    for word in sorted(FILLER):
        high, low = (sum(agent[side][word] for agent in weighted) for side in (0, 1))
        share, prior = (high + low) / (n_high + n_low), (n_high + n_low) / 10
        a = prior * share
        log_odds = math.log((high + a) / (n_high + prior - high - a)) - math.log(
            (low + a) / (n_low + prior - low - a)
        )
        z_words = log_odds / math.sqrt(1 / (high + a) + 1 / (low + a))
        parts = [
            (h[word] - share * h.total()) / n_high - (lo[word] - share * lo.total()) / n_low
            for h, lo in weighted
        ]
        z = min(z_words, sum(parts) / math.hypot(*parts), key=abs)
        yield (
            word,
            log_odds,
            z,
            z_words,
            1e4 * high / n_high,
            sum(h[word] + lo[word] > 0 for h, lo in weighted),
        )


@pytest.mark.parametrize("contrast", ["level", "change"])
@pytest.mark.parametrize("longest", [60, 900])  # the second passes the most that an agent counts for
def test_the_numbers_match_a_literal_version(contrast, longest):
    rows, columns = (
        corpus(agents=41, longest=longest),
        ["word", "log_odds", "z", "z_words", "high_rate", "n_agents"],
    )
    expected = pl.DataFrame(list(literal(rows, contrast)), columns, orient="row")
    assert_frame_equal(words_of(rows, contrast).select(columns).sort("word"), expected, rel_tol=1e-9)


def test_planted_words_come_first_and_a_lasting_habit_is_no_change():
    rows = saying(corpus(), "lasting", pl.col("level") > 55)
    rows = saying(saying(rows, "rising", pl.col("change") > 3), "falling", pl.col("change") < -3)
    level, change = words_of(rows), words_of(rows, "change")
    assert level["word"][0] == "lasting"
    assert level["p_holm"][0] < 0.001
    assert change.filter(pl.col("p_holm") < 0.05)["word"].to_list() == ["rising", "falling"]
    assert abs(change.filter(word="lasting")["z"].item()) < 2


def test_habits_mislead_the_published_z_but_not_ours():
    tables = pl.concat(words_of(corpus(seed, agents=80)) for seed in range(8))
    assert (tables["z_words"].abs() > 1.96).mean() > 0.3
    assert 0.01 < (tables["z"].abs() > 1.96).mean() < 0.08


@pytest.mark.parametrize("weeks", [[1], range(1, 7)], ids=["one long document", "one prolific agent"])
def test_one_writer_cannot_make_a_word_stand_out(weeks):
    rows = saying(corpus(), "spam", (pl.col("agent") % 8 == 1) & (pl.col("week") < 3))
    loud = (pl.col("agent") == 0) & pl.col("week").is_in(weeks)
    rows = saying(rows, "spam " * 50_000, loud).with_columns(score=pl.when(loud).then(99).otherwise("score"))
    for contrast in ("level", "change"):
        assert abs(words_of(rows, contrast).filter(word="spam")["z"].item()) < 2
    assert words_of(rows).filter(word="spam")["z_words"].item() > 5


def test_order_parts_and_the_kind_of_table_change_nothing(monkeypatch):
    rows = corpus(agents=30)
    whole = chirplab.measure_words(rows, rows).tidy()
    monkeypatch.setattr(measure, "PART_BYTES", 2000)
    posts = (
        rows.with_columns(pl.col("text").str.split(" "))
        .explode("text")
        .sample(fraction=1, shuffle=True, seed=0)
    )
    split = chirplab.measure_words(posts.to_pandas(), rows.cast({"agent": pl.String}))
    assert_frame_equal(split.tidy(), whole)


def test_what_counts_as_a_word():
    text = (
        "Don’t\u00a0STOP—now… 12 3.5 x2 @bob (see https://a.org/page) me@mail.org u/carol ❤️ 猫が café हिन्दी"
    )
    rows = saying(corpus(agents=30), f"{text} {'long' * 8}", pl.col("score") > 50)
    assert set(words_of(rows)["word"]) - set(FILLER) == {
        *["don't", "stop", "now", "x2", "see", "❤", "猫", "が", "café", "हिन्दी"]
    }


def test_names_and_rare_words_can_be_withheld():
    rows = corpus().with_columns(
        pl.col("agent").cast(pl.String).replace({"0": "AdaKing_92", "1": "tom@mail.org"})
    )
    high = pl.col("score") > 55
    rows = saying(rows, "ada king's adaking_92 tom bob Zelda hopper lovely I", high)
    rows = saying(
        saying(rows, "@bob", pl.col("agent") == "2"), "secret", pl.col("agent").str.contains("^[2-9]$")
    )
    result = chirplab.measure_words(rows, rows, names=["Grace Hopper"])
    assert {"ada", "zelda", "secret"} <= set(result.tidy()["word"])
    assert set(result.without_names().tidy()["word"]) - set(FILLER) == {"lovely", "i"}


def test_a_very_common_score_still_has_a_side():
    rows = corpus().with_columns(score=(pl.col("score") > 62).cast(pl.Int64))
    assert words_of(saying(rows, "rare", pl.col("score") == 1))["word"][0] == "rare"


@pytest.mark.parametrize(
    ("changes", "notes"),
    [
        ({"score": 0.1}, ["no scores that vary", "No agent has"]),
        ({"score": pl.col("level")}, [None, "No agent has"]),
        ({"text": pl.lit(None, pl.String)}, ["No word", "No word"]),
    ],
)
def test_a_contrast_without_words_says_why(changes, notes):
    rows = corpus(agents=20).with_columns(**changes)
    result = chirplab.measure_words(rows, rows)
    for (contrast, note), expected in zip(
        result.tidy("contrasts").select("contrast", "note").rows(), notes, strict=True
    ):
        assert (expected in note) if expected else note is None
        assert result.tidy().filter(contrast=contrast).is_empty() == bool(expected)


def test_unmatched_rows_are_counted_and_bad_tables_refused():
    rows = corpus(agents=20)
    result = chirplab.measure_words(rows.head(-3), rows.tail(-2))
    assert result.dropped == {"documents without a score": 2, "scores without a document": 3}
    with pytest.raises(InputError, match="same ids"):
        chirplab.measure_words(rows, rows.with_columns(pl.col("agent") + 100))
    with pytest.raises(InputError, match="Convert it to text"):
        chirplab.measure_words(rows.with_columns(text=1), rows)
