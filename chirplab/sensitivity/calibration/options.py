"""How much to simulate."""

from dataclasses import dataclass

from chirplab.core.errors import check_count


@dataclass(frozen=True, kw_only=True)
class Trials:
    """The simulated platforms.

    Parameters
    ----------
    platforms
        Platforms with nothing planted. Half as many find each adjusted estimator's smallest effect, and half
        as many again check its power. The other estimators get half of those.
    seed
        Fixes every simulation.
    """

    platforms: int = 200
    seed: int = 0

    def __post_init__(self) -> None:
        object.__setattr__(self, "platforms", check_count("platforms", self.platforms, 20))
        object.__setattr__(self, "seed", check_count("seed", self.seed))
