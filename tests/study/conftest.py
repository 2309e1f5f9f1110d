import pytest

from chirplab.network.nulls import weekly


@pytest.fixture
def drawn_weeks(monkeypatch):
    """The week of each set of null networks that is drawn, and the names of what is measured in it."""
    drawn, real = [], weekly._measure_draws

    def watched(statistics, task):
        draws, chosen = task
        drawn.append((draws.week, *(type(statistics[place]).__name__ for place in chosen)))
        return real(statistics, task)

    monkeypatch.setattr(weekly, "_measure_draws", watched)
    return drawn
