"""Other traits as controls: each gains the two terms that the trait under study has."""

import numpy as np

from chirplab.core.errors import InputError
from chirplab.core.kernels import Array
from chirplab.influence.ties import Ties, divide
from chirplab.network.panel import ScorePanel
from chirplab.network.weekly import WeeklyNetwork


def with_controls(
    covariates: dict[str, Array], controls: dict[str, Array], network: WeeklyNetwork
) -> dict[str, Array]:
    """Add each control's "self.NAME" and "peer.NAME": last week's own value and followees' mean.

    A gap takes the last earlier value. Without a followee who has one, the mean is that of all agents, so
    that a week between ties costs no change.
    """
    terms = {}
    for name, values in controls.items():
        own = np.ascontiguousarray(ScorePanel(values.T).carried.T)
        if not (known := np.isfinite(own)).any():
            raise InputError(f"controls has no {name!r} for any agent with ties. Check its ids and weeks.")
        peers = Ties.in_weeks(network, np.arange(own.shape[1])).followee_mean(own)
        peers = np.where(np.isfinite(peers), peers, divide(np.nansum(own, axis=0), known.sum(axis=0), np.nan))
        for term, weekly in {f"self.{name}": own, f"peer.{name}": peers}.items():
            terms[term] = np.pad(weekly[:, :-1], ((0, 0), (1, 0)), constant_values=np.nan)
    if taken := sorted(terms.keys() & covariates.keys()):
        raise InputError(f"covariates: the name {taken[0]!r} is taken by a control. Rename the column.")
    return covariates | terms
