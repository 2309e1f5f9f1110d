"""A manifest of any released format, as the current format would have it. Stored tables never change."""

from typing import Any

FORMAT = 2

# Format 1 named each result's Python class.
_KINDS_OF_FORMAT_1 = {
    "Result": "table",
    "AgreementResult": "agreement",
    "DynamicsResult": "dynamics",
    "HomophilyResult": "homophily",
    "InfluenceResult": "influence",
    "NetworkDrawing": "drawing",
    "ReliabilityResult": "reliability",
    "SelectionResult": "selection",
    "StructureResult": "structure",
    "TopicsResult": "topics",
    "WeeklyMixingResult": "weekly mixing",
}


def migrate(stored: dict[str, Any]) -> dict[str, Any]:
    """Readers migrate in memory; the next command that writes stores the current format."""
    return _from_format_1(stored) if stored["format"] == 1 else stored


def _from_format_1(stored: dict[str, Any]) -> dict[str, Any]:
    results = {
        name: result | {"kind": _KINDS_OF_FORMAT_1[result["kind"].partition(":")[2]]}
        for name, result in stored["results"].items()
    }
    return stored | {"format": 2, "results": results}
