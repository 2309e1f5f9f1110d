"""The analysis settings on which a check of the estimates rests."""

from collections.abc import Iterable, Mapping
from typing import Any

from chirplab import __version__
from chirplab.sensitivity.evidence import ANALYSES, WITHOUT_EFFECT
from chirplab.store.manifest import StoredResult
from chirplab.study.analyze.plan import Step

BASIS = "basis"  # the key in a check's request


def basis_of(steps: Iterable[Step]) -> dict[str, Any]:
    return {step.name: _used(step.request) for step in steps if step.name in ANALYSES}


def rests_on(basis: Mapping[str, Any], name: str, stored: StoredResult) -> bool:
    """Whether an estimate, or a check of the estimates, was made under these settings by this version."""
    made_under, wanted = (
        (_used(stored.request), basis.get(name)) if name in ANALYSES else (stored.request.get(BASIS), basis)
    )
    return made_under == wanted and stored.version == __version__


def _used(request: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in request.items() if name not in {*WITHOUT_EFFECT, "versions"}}
