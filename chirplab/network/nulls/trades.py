"""Curveball trades among the agents on one side of the ties.

Agent i's list is `partner[start[i]:start[i + 1]]`. The traded lists are written turned round, which is how
the other side needs them. Indices are unsigned, which spares numba a check for negative ones.
"""

import numpy as np

from chirplab.core.kernels import CACHED_VALUES, Array, bare_kernel, prefetch
from chirplab.network.random import MULTIPLIER, next_bits, shuffle

AHEAD, TIES_A_CACHE_LINE = 2, 16  # in a large network, what the next agents need is fetched early


@bare_kernel
def trade_and_turn(
    start: Array,
    partner: Array,
    members: Array,
    classes: Array,
    name: Array,
    turned_start: Array,
    turned: Array,
    scratch: Array,
    state: Array,
) -> None:
    """Pair off the members of each class, and deal out anew the partners that only one of the two has.

    Each tie i → j is written to `turned`, as `name[i]` in the list of `name[j]`, which has the same degrees.
    """
    free, listed_at = scratch[0], scratch[1]
    for node in range(len(name)):
        free[node], listed_at[node] = turned_start[name[node]], len(partner)
    for group in range(len(classes) - 1):
        first, stop = classes[group], classes[group + 1]
        shuffle(members[first:stop], state)
        next_list = members[first]
        for place in range(first, stop, 2):
            if len(partner) > CACHED_VALUES:
                _fetch_ahead(start, partner, members[place:], free, listed_at, turned)
            a, b = members[place], members[min(place + 1, stop - 1)]  # an odd one out trades with nobody
            list_a, list_b, next_list = next_list, b, members[min(place + 2, stop - 1)]
            # A trade leaves half the ties in place. So b first hands its whole list to the next pair.
            if place + 2 < stop and _can_exchange(start, partner, b, next_list):
                list_b, next_list = next_list, b
            of_a, end_a = start[list_a], start[list_a + 1]
            of_b, end_b = (start[list_b], start[list_b + 1]) if a != b else (end_a, end_a)
            open_a, open_b = _set_aside(partner, a, of_a, end_a, b, of_b, end_b, listed_at)

            name_a, name_b, bits = name[a], name[b], next_bits(state) | np.uint64(1)
            to_deal, for_a = np.uint64(end_a - open_a + end_b - open_b), np.uint64(end_a - open_a)
            for kept, dealt, end, keeper in ((of_a, open_a, end_a, name_a), (of_b, open_b, end_b, name_b)):
                for tie in range(np.uint64(kept), np.uint64(dealt)):
                    other = np.uint32(partner[tie])
                    turned[free[other]] = keeper
                    free[other] += 1
                for tie in range(np.uint64(dealt), np.uint64(end)):
                    bits *= MULTIPLIER
                    to_a = np.uint64(((bits >> np.uint64(32)) * to_deal) >> np.uint64(32) < for_a)
                    to_deal, for_a = to_deal - np.uint64(1), for_a - to_a
                    other = np.uint32(partner[tie])
                    slot = free[other]
                    # Arithmetic in place of a branch that would be mispredicted half the time.
                    turned[slot], free[other] = name_b + np.int64(to_a) * (name_a - name_b), slot + 1


@bare_kernel
def _fetch_ahead(
    start: Array, partner: Array, coming: Array, free: Array, listed_at: Array, turned: Array
) -> None:
    """Each stage needs what the one before it fetched."""
    for node in coming[4 * AHEAD : 5 * AHEAD]:
        prefetch(start, node)
    for node in coming[2 * AHEAD : 3 * AHEAD]:
        for tie in range(start[node], start[node + 1] + TIES_A_CACHE_LINE, TIES_A_CACHE_LINE):
            prefetch(partner, tie)
    for node in coming[:AHEAD]:
        for tie in range(np.uint64(start[node]), np.uint64(start[node + 1])):
            other = np.uint32(partner[tie])
            prefetch(listed_at, other)
            prefetch(turned, free[other])


@bare_kernel
def _can_exchange(start: Array, partner: Array, a: int, b: int) -> bool:
    """Whether the two lists are equally long, and would give neither a tie to itself."""
    of_a, of_b, size = np.uint64(start[a]), np.uint64(start[b]), start[a + 1] - start[a]
    if size != start[b + 1] - start[b]:
        return False
    makes_self_tie = False
    for step in range(np.uint64(size)):
        makes_self_tie |= (partner[of_a + step] == b) | (partner[of_b + step] == a)
    return not makes_self_tie


@bare_kernel
def _set_aside(
    partner: Array, a: int, of_a: int, end_a: int, b: int, of_b: int, end_b: int, listed_at: Array
) -> tuple[int, int]:
    """Move the ties that cannot change hands to the front of each list, and return where the rest begin.

    They are the ties to common partners, and those between a and b themselves.
    """
    for tie in range(np.uint64(of_a), np.uint64(end_a)):
        listed_at[np.uint32(partner[tie])] = tie
    open_a, open_b, size = of_a, of_b, np.uint64(end_a - of_a)
    for tie in range(np.uint64(of_b), np.uint64(end_b)):
        other = partner[tie]
        is_common = np.uint64(np.int64(listed_at[np.uint32(other)]) - of_a) < size
        if is_common | (other == a):
            partner[tie], partner[open_b] = partner[open_b], other
            open_b += 1
            if is_common:
                open_a = _moved_up(partner, other, open_a, listed_at)
    if of_a <= listed_at[b] < end_a:
        open_a = _moved_up(partner, b, open_a, listed_at)
    return open_a, open_b


@bare_kernel
def _moved_up(partner: Array, other: int, front: int, listed_at: Array) -> int:
    displaced, place = partner[front], listed_at[other]
    partner[place], partner[front] = displaced, other
    listed_at[displaced] = place
    return front + 1
