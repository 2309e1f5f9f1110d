"""Random numbers inside kernels: SplitMix64, whose state is a counter that stays in a register."""

import numpy as np

from chirplab.core.kernels import CACHED_VALUES, Array, bare_kernel, prefetch

STEP = np.uint64(0x9E3779B97F4A7C15)
MULTIPLIER = np.uint64(0xF1357AEA2E62A9C5)  # Steele and Vigna's, for short runs from an odd random start
AHEAD = np.uint64(64)  # a larger shuffle fetches its next places early


def new_state(rng: np.random.Generator) -> Array:
    """A one-element state that kernels advance in place."""
    return rng.integers(2**64, size=1, dtype=np.uint64)


@bare_kernel
def _mixed(counter: np.uint64) -> np.uint64:
    bits = (counter ^ (counter >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@bare_kernel
def below(counter: np.uint64, bound: int) -> int:
    """The uniform integer in 0 … bound − 1 that belongs to `counter`."""
    return int(np.int64(_mixed(counter) >> np.uint64(11)) * 2.0**-53 * bound)


@bare_kernel
def next_bits(state: Array) -> np.uint64:
    state[0] += STEP
    return _mixed(state[0])


@bare_kernel
def next_below(state: Array, bound: int) -> int:
    state[0] += STEP
    return below(state[0], bound)


@bare_kernel
def shuffle(values: Array, state: Array) -> None:
    counter = state[0]
    is_large = len(values) > CACHED_VALUES
    for last in range(1, len(values)):
        counter += STEP
        if is_large:
            prefetch(values, below(counter + AHEAD * STEP, last + 1 + int(AHEAD)))
        other = np.uint64(below(counter, last + 1))
        values[last], values[other] = values[other], values[last]
    state[0] = counter


@bare_kernel
def shuffle_each(values: Array, start: Array, state: Array) -> None:
    """Shuffle within each `values[start[g]:start[g + 1]]`."""
    for group in range(len(start) - 1):
        if start[group + 1] - start[group] > 1:
            shuffle(values[start[group] : start[group + 1]], state)
