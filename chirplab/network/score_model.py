"""The true scores behind noisy ones, as selection and influence both see them.

    score(t) = level + slow(t) + fast(t) + noise(t)
    slow(t) = slow_persistence·slow(t−1) + shock,    fast(t) = persistence·fast(t−1) + shock

The level is the agent's own and lasts. The first three parts are the true score, which moves every week
whether or not the agent is scored. `kalman` estimates it, and `noise_profile` fits the model.
"""

from typing import NamedTuple

from chirplab.core.kernels import Array


class ScoreModel(NamedTuple):
    """`fast_variance` and `slow_variance` are those of the parts themselves, not of their weekly shocks.

    A score's noise variance is `even_noise + uneven_noise·pattern`, with the pattern of `KnownNoise`.
    """

    persistence: float
    fast_variance: float
    slow_persistence: float
    slow_variance: float
    even_noise: float
    uneven_noise: float

    def noise(self, pattern: Array) -> Array:
        return self.even_noise + self.uneven_noise * pattern

    @property
    def noise_variance(self) -> float:
        """The mean over all scores."""
        return self.even_noise + self.uneven_noise

    @property
    def noise_share(self) -> float:
        """The noise variance, over that plus the variance of the fast part's weekly shock."""
        return self.noise_variance / (self.noise_variance + self.fast_variance * (1 - self.persistence**2))
