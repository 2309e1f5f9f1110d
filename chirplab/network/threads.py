"""The threads that posts form through their parents."""

from typing import NamedTuple

import numpy as np
import polars as pl

from chirplab.network.ids import positions


class ReplyTree(NamedTuple):
    """For each post: its `parent`'s row or −1, a `root` that its whole thread shares, and its `depth`.

    A post whose parent is `missing`, or that lies on a `circular` chain of links, has no parent.
    """

    parent: np.ndarray
    root: np.ndarray
    depth: np.ndarray
    missing: np.ndarray
    circular: np.ndarray


def reply_tree(post_id: pl.Series, parent_id: pl.Series) -> ReplyTree:
    """The ids in `post_id` are distinct. A missing parent still holds its replies together in one thread."""
    n_posts, parent = len(post_id), positions(parent_id, post_id).copy()
    missing = (parent < 0) & parent_id.is_not_null().to_numpy()
    absent = parent_id.filter(missing)
    distinct = absent.unique()
    parent[missing] = n_posts + positions(absent, distinct)
    climbed = _climb(np.append(parent, np.full(len(distinct), -1, np.int32)))
    root, depth, circular = (values[:n_posts] for values in climbed)
    return ReplyTree(np.where(missing | circular, -1, parent), root, depth, missing, circular)


def _climb(parent: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each post's root and depth, and whether it lies on a circle, whose posts then share a root."""
    top, depth, lowest = _ancestors(parent)
    circular = np.zeros(len(parent), np.bool_)
    circular[top[parent[top] >= 0]] = True
    if circular.any():
        top, depth, _ = _ancestors(np.where(circular, -1, parent))
        top = np.where(circular[top], lowest[top], top)
    return top, depth, circular


def _ancestors(parent: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Climb in doubling steps, to a root or far into a circle: the post reached, the links passed, and the
    lowest number on the way."""
    lowest = np.arange(len(parent), dtype=np.int32)
    top, depth = np.where(parent < 0, lowest, parent), (parent >= 0).astype(np.int32)
    for _ in range(len(parent).bit_length()):
        if (parent[top] < 0).all():
            break
        top, depth, lowest = top[top], depth + depth[top], np.minimum(lowest, lowest[top])
    return top, depth, lowest
