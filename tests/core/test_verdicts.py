from math import inf, log

import pytest

from chirplab.core.verdicts import judge

SHORTAGE = "It rests on 169 of 1,771 ties."


@pytest.mark.parametrize(
    ("low", "high", "p_holm", "verdict"),
    [
        (0.01, 0.05, None, "positive"),
        (-inf, -0.3, 0.01, "negative"),
        (-0.19, 0.19, 1.0, "none found"),
        (log(0.98), log(2.52), None, "cannot tell"),
        (-0.3, 0.01, None, "cannot tell"),
        (-inf, inf, None, "cannot tell"),
        (0.01, 0.05, 0.06, "cannot tell"),
        (None, None, None, "cannot tell"),
    ],
)
def test_only_cannot_tell_has_a_reason_and_it_says_what_is_short(low, high, p_holm, verdict):
    found = judge(low, high, SHORTAGE, p_holm)
    assert found.verdict == verdict
    assert found.reason.endswith(SHORTAGE) if verdict == "cannot tell" else found.reason is None
