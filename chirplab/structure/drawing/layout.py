"""Positions for the nodes of a network."""

import numpy as np
from scipy.spatial import KDTree

from chirplab.core.kernels import Array, kernel
from chirplab.network.graph import Graph
from chirplab.network.nulls.blocks import in_graph_tool

STEPS = 200
FIRST_STEP, LAST_STEP = 1.5, 0.02
GRAVITY = 0.15  # keeps separate components near
# At each step, this many pairs repel each other: all in a small network, and a sample in a large one.
REPELLING_PAIRS = 1_000_000
FEWEST_REPELLERS = 32
SPREADING_STEPS = 25
ROOM = 0.62  # around each node, as a share of its room on a square grid


def force_layout(graph: Graph, rng: np.random.Generator) -> Array:
    """Noack's LinLog forces, which set communities apart. `graph` holds each tie both ways.

    A tie pulls with a constant force, and two nodes repel by the product of their degrees over their
    distance. A step costs time in proportion to ties and nodes.
    """
    n = graph.n_nodes
    mass = (graph.out_degree + 1) / (graph.n_ties + n)
    n_repellers = max(REPELLING_PAIRS // n, FEWEST_REPELLERS)
    points = rng.normal(0, 0.5, (2, n))
    for step in np.geomspace(FIRST_STEP, LAST_STEP, STEPS):
        if n_repellers >= n:
            repellers, weight = np.arange(n), mass
        else:  # evenly through the cumulative mass, which is less noisy than independent draws
            evenly = (np.arange(n_repellers) + rng.random()) / n_repellers
            repellers = np.searchsorted(np.cumsum(mass)[:-1], evenly)
            weight = np.full(n_repellers, 1 / n_repellers)
        points = _force_step(graph.start, graph.followee, points, repellers, weight, step)
    return points.T


def sfdp_layout(graph: Graph, rng: np.random.Generator) -> Array:
    """graph-tool's multilevel spring layout."""
    with in_graph_tool(graph, False, rng) as (graph_tool, converted):
        return graph_tool.draw.sfdp_layout(converted).get_2d_array([0, 1]).T


def without_overlap(points: Array, rng: np.random.Generator) -> Array:
    """Pull in outliers that would shrink the picture, and push apart nodes that would hide each other."""
    points = points - points.mean(axis=0)
    radius = np.hypot(*points.T)
    rim = 1.1 * np.quantile(radius, 0.95) or 1.0
    room = 2 * ROOM / np.sqrt(len(points) + 20)
    points = points / np.maximum(radius, rim)[:, None] + rng.normal(0, room / 100, points.shape)
    for _ in range(SPREADING_STEPS):
        distance, nearest = KDTree(points).query(points, [2, 3, 4, 5], distance_upper_bound=room)
        away = points[:, None] - points[nearest % len(points)]  # an absent neighbour is infinitely far
        points += 0.4 * (away * np.maximum(room / distance - 1, 0)[..., None]).sum(axis=1)
    return points


@kernel
def _force_step(
    start: Array, neighbour: Array, points: Array, repellers: Array, weight: Array, step: float
) -> Array:
    x, y = points[0], points[1]
    moved = np.zeros_like(points)
    push_x, push_y = moved[0], moved[1]
    softness = step**2 / 4  # no force may throw a node far past the one that exerts it
    for place in range(len(repellers)):
        from_x, from_y, strength = x[repellers[place]], y[repellers[place]], weight[place]
        for node in range(len(x)):
            dx, dy = x[node] - from_x, y[node] - from_y
            push = strength / (dx * dx + dy * dy + softness)
            push_x[node] += push * dx
            push_y[node] += push * dy
    for node in range(len(x)):
        pull_x = pull_y = 0.0
        for other in neighbour[start[node] : start[node + 1]]:
            dx, dy = x[np.uint32(other)] - x[node], y[np.uint32(other)] - y[node]
            pull = 1 / np.sqrt(dx * dx + dy * dy + 4 * softness)
            pull_x += pull * dx
            pull_y += pull * dy
        mass = start[node + 1] - start[node] + 1
        moved[0, node] = x[node] + step * (push_x[node] + pull_x / mass - GRAVITY * x[node])
        moved[1, node] = y[node] + step * (push_y[node] + pull_y / mass - GRAVITY * y[node])
    return moved
