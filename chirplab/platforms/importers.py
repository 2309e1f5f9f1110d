"""The importers, by platform name."""

from chirplab.platforms import stackexchange
from chirplab.platforms.batches import Importer

IMPORTERS: dict[str, Importer] = {"stackexchange": stackexchange.read}
