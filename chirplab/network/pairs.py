"""Rows of ties that are ordered by follower and followee."""

import numpy as np

from chirplab.core.kernels import Array


def is_first_of_pair(follower: Array, followee: Array) -> Array:
    """Marks each pair's first row."""
    is_first = np.ones(len(follower), bool)
    is_first[1:] = (follower[1:] != follower[:-1]) | (followee[1:] != followee[:-1])
    return is_first
