"""The threads that posts form through their parents."""

from typing import NamedTuple

import numpy as np
import polars as pl

from chirplab.core.kernels import Array, kernel
from chirplab.network.ids import positions

UNSEEN, ON_PATH = -1, -2


class ReplyTree(NamedTuple):
    """For each post: its `parent`'s row or −1, a `root` that its whole thread shares, and its `depth`.

    A post whose parent is `missing`, or that lies on a `circular` chain of links, has no parent.
    """

    parent: Array
    root: Array
    depth: Array
    missing: Array
    circular: Array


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


@kernel
def _climb(parent: Array) -> tuple[Array, Array, Array]:
    """Each post's root and depth, and whether it lies on a circle, whose posts then share a root."""
    root, depth = np.full(len(parent), UNSEEN, np.int32), np.zeros(len(parent), np.int32)
    circular, path = np.zeros(len(parent), np.bool_), np.empty(len(parent), np.int64)
    for start in range(len(parent)):
        post, length = start, 0
        while root[post] == UNSEEN and parent[post] >= 0:
            root[post], path[length] = ON_PATH, post
            post, length = parent[post], length + 1
        if root[post] == UNSEEN:
            root[post] = post
        while root[post] == ON_PATH:
            length -= 1
            root[path[length]], circular[path[length]] = post, True
        for below in path[:length][::-1]:
            root[below], depth[below] = root[parent[below]], depth[parent[below]] + 1
    return root, depth, circular
