import json
import math

import polars as pl
import pytest

from chirplab import estimate_influence


def test_ols_and_iv_match_fixest(cases):
    follows, scores = (pl.read_csv(cases / "influence" / f"{name}.csv") for name in ("follows", "scores"))
    table = estimate_influence(follows, scores, methods=("ols", "iv")).tidy()
    fits = json.loads((cases / "influence" / "expected.json").read_text())["influence"]
    assert table.height == 2 * len(fits)
    for fit in fits:
        terms = {term: fit.pop(term) for term in ("self", "peer")}
        window = {key: fit.pop(key) for key in ("first_week", "last_week", "method")}
        for term, expected in terms.items():
            row = table.filter(**window, term=term).row(0, named=True)
            expected |= fit
            # p-values reach 1e-94, where they magnify the ninth digit of fixest's iterated errors.
            assert math.log(row["p_value"]) == pytest.approx(math.log(expected.pop("p_value")), rel=1e-6)
            assert {key: row[key] for key in expected} == pytest.approx(expected, rel=1e-6, abs=0)
