"""Author effects, from comparisons among the posts of one thread."""

import numpy as np

from chirplab.core.kernels import Array, bare_kernel

# Of the normal equations. Both sides of a regression are cleared, so its error is about the square of this.
TOLERANCE = 1e-5
# Where few threads link the authors, the rest would go to effects that change so slowly from one thread to
# the next that thread effects take them up.
MAX_ITERATIONS = 60


class AuthorEffects:
    """The model value = author effect + thread effect + error, on rows that come thread by thread.

    A cell is one author's rows in one thread. Its `information` is n(1 − n/N), with n of the thread's N rows:
    what it adds to the precision of the author's effect. `elsewhere` is that of the author's other cells.
    """

    def __init__(self, thread: Array, author: Array) -> None:
        self.author, self.n_authors = author, int(author.max(initial=-1)) + 1
        self.cell, first_row = find_cells(thread, author, self.n_authors)
        self.cell_author, self.cell_size = author[first_row], np.bincount(self.cell).astype(float)
        thread_size, cell_thread = np.bincount(thread), thread[first_row]
        self.row_ends, self.cell_ends = np.cumsum(thread_size), np.cumsum(np.bincount(cell_thread))
        self.information = self.cell_size * (1 - self.cell_size / thread_size[cell_thread])
        self.author_information = np.bincount(self.cell_author, self.information, self.n_authors)
        self.elsewhere = self.author_information[self.cell_author] - self.information

    def absorb(self, variable: Array, ridge: float = 0.0) -> Array:
        """Replace a variable with its residuals, and return the author effects, which `ridge` shrinks."""
        sum_of_squares = variable @ variable
        self.centre(variable)
        totals = np.bincount(self.author, variable, self.n_authors)
        effect = self._solve(totals, sum_of_squares, ridge)
        variable -= effect.take(self.author)
        self.centre(variable)
        return effect

    def centre(self, variable: Array) -> None:
        """Subtract each thread's mean, in place."""
        _centre(variable, self.row_ends)

    def _solve(self, gap: Array, sum_of_squares: float, ridge: float) -> Array:
        """The effects, by conjugate gradients. `gap` begins as the authors' totals."""
        diagonal = self.author_information + ridge
        scale = np.divide(1, diagonal, out=np.zeros(len(gap)), where=diagonal > 0)
        effect, direction = np.zeros(len(gap)), scale * gap
        left = gap @ direction
        for _ in range(MAX_ITERATIONS):
            if left <= TOLERANCE**2 * sum_of_squares:
                break
            moved = ridge * direction
            _add_centred(moved, direction, self.cell_ends, self.cell_author, self.cell_size)
            step = left / (direction @ moved)
            effect += step * direction
            gap = gap - step * moved
            before, left = left, gap @ (scale * gap)
            direction = scale * gap + left / before * direction
        return effect


def find_cells(thread: Array, author: Array, n_authors: int) -> tuple[Array, Array]:
    """Each row's cell, and each cell's first row."""
    cell, first_row = np.empty((2, len(thread)), np.int32)
    count = _fill_cells(thread, author, np.full(n_authors, -1, np.int32), cell, first_row)
    return cell, first_row[:count]


@bare_kernel
def _fill_cells(thread: Array, author: Array, latest: Array, cell: Array, first_row: Array) -> int:
    count = 0
    for row in range(len(thread)):
        if latest[author[row]] < 0 or thread[first_row[latest[author[row]]]] != thread[row]:
            latest[author[row]], first_row[count] = count, row
            count += 1
        cell[row] = latest[author[row]]
    return count


@bare_kernel
def _centre(variable: Array, ends: Array) -> None:
    start = 0
    for end in ends:
        total = 0.0
        for row in range(start, end):
            total += variable[row]
        for row in range(start, end):
            variable[row] -= total / (end - start)
        start = end


@bare_kernel
def _add_centred(totals: Array, effect: Array, ends: Array, author: Array, size: Array) -> None:
    """Add to each author's total what its `effect` gives its rows, about their threads' means."""
    start = 0
    for end in ends:
        total = count = 0.0
        for cell in range(start, end):
            total += size[cell] * effect[author[cell]]
            count += size[cell]
        for cell in range(start, end):
            totals[author[cell]] += size[cell] * (effect[author[cell]] - total / count)
        start = end
