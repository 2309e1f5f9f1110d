import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from chirplab.core.errors import InputError
from chirplab.core.windows import check_window, choose_windows


def test_a_given_length_is_kept_whatever_the_data():
    assert choose_windows(8, np.zeros(17), 100) == [(1, 8), (9, 16), (17, 17), (1, 17)]
    assert choose_windows(None, np.ones(18), 1) == choose_windows(18, np.ones(18), 1) == [(1, 18)]


def test_ample_data_keep_eight_weeks_and_sparse_data_get_longer_windows():
    assert choose_windows("auto", np.full(20, 100), 100) == [(1, 8), (9, 16), (17, 20), (1, 20)]
    assert choose_windows("auto", np.full(17, 100), 100) == [(1, 8), (9, 17), (1, 17)]
    assert choose_windows("auto", np.ones(588), 250) == [(1, 250), (251, 588), (1, 588)]
    assert choose_windows("auto", np.zeros(588), 250) == [(1, 588)]


@given(st.lists(st.integers(0, 60), max_size=300), st.integers(1, 500))
def test_chosen_windows_tile_the_period_and_each_has_enough(counts, enough):
    *windows, whole = choose_windows("auto", np.array(counts), enough)
    assert whole == (1, max(len(counts), 1))
    weeks = [week for first, last in windows for week in range(first, last + 1)]
    assert weeks in ([], list(range(1, len(counts) + 1)))
    assert len(windows) <= 13
    assert all(last - first >= 3 and sum(counts[first - 1 : last]) >= enough for first, last in windows)


@pytest.mark.parametrize("window", [0, "8", 2.5, True])
def test_other_settings_are_refused(window):
    with pytest.raises(InputError, match="window must be"):
        check_window(window)
