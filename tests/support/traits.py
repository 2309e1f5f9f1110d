import numpy as np

import chirplab


def linked_traits(noise=0.0, **options):
    """A platform whose planted effects work through politics alone, and a style that merely goes with it."""
    platform = chirplab.simulate(**options)
    seed = options.get("seed", 0)
    unrelated = chirplab.simulate(**options | {"seed": seed + 1000, "influence": 0, "selection": 0})
    keys, rng = platform.scores.select("agent", "week"), np.random.default_rng(seed)
    politics, other = (
        one.truth.score_matrix[keys["week"] - 1, keys["agent"]] for one in (platform, unrelated)
    )
    style = 50 + (politics + other - 100) / np.sqrt(2)
    return platform, *(keys.with_columns(score=rng.normal(true, noise)) for true in (style, politics))
