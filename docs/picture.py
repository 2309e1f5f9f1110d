"""Draws the README's picture: python docs/picture.py"""

from pathlib import Path

from matplotlib import pyplot, rc_context

import chirplab
from chirplab.plots.style import STYLE

platform = chirplab.simulate(agents=3000, weeks=24, communities=20, community_shock=3)
tables = platform.follows, platform.scores
with rc_context(STYLE):
    figure, (left, right) = pyplot.subplots(1, 2, figsize=(9, 3.3), layout="constrained")
    chirplab.estimate_selection(*tables).plot(left).set_title("Selection (truth: 1)", pad=20)
    influence = chirplab.estimate_influence(*tables, methods=("adjusted", "ols"), standardize=False)
    influence.plot(right).set_title("Influence (truth: 0)", pad=20)
    figure.savefig(Path(__file__).with_suffix(".png"), dpi=150)
