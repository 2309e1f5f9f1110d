"""Shares of simulated or shuffled platforms, with their Monte Carlo error."""

from scipy.special import betaincinv

from chirplab.core.verdicts import LEVEL


def share_interval(hits: int, trials: int) -> tuple[float, float]:
    """The exact 95% interval of a binomial share (Clopper and Pearson 1934)."""
    low = betaincinv(hits, trials - hits + 1, 0.025) if hits else 0
    high = betaincinv(hits + 1, trials - hits, 0.975) if hits < trials else 1
    return float(low), float(high)


def beyond_chance(hits: int, trials: int) -> bool:
    """Whether so many false positives are clearly more than a test at the 5% level should give."""
    return share_interval(hits, trials)[0] > LEVEL
