"""A manifest of any released format, as the current format would have it. Stored tables never change."""

import re
from pathlib import Path
from typing import Any

from chirplab.core.files import relative_path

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
_REPLY_PLATFORMS_OF_FORMAT_1 = {"moltbook", "stackexchange"}
# Format 1 did not read these, so a study from then goes on without them.
_UNREAD_IN_FORMAT_1 = {"posts": ["parent_id"], "follows": ["weight", "end_time"]}


def migrate(stored: dict[str, Any], folder: Path) -> dict[str, Any]:
    """Readers migrate in memory; the next command that writes stores the current format."""
    return _from_format_1(stored, folder) if stored["format"] == 1 else stored


def _from_format_1(stored: dict[str, Any], folder: Path) -> dict[str, Any]:
    sources = sorted(stored["sources"], key=lambda source: source["load"])
    stamps = {(source["table"], source["name"]): source["stamp"] for source in sources}
    copies = [_copy(source, folder, stamps[source["table"], source["name"]]) for source in sources]
    results = {
        name: result | {"kind": _KINDS_OF_FORMAT_1[result["kind"].partition(":")[2]]}
        for name, result in stored["results"].items()
    }
    if "reliability" in results:  # it cannot be measured again, so it stays as one that was asked for
        results["reliability"]["request"] = {}
    analysed = sorted(results.values(), key=lambda result: "analysis" not in result["request"])
    used = (name for result in analysed for name in result["inputs"] if name.startswith("scores of "))
    main = next(used, "").removeprefix("scores of ")
    # Format 1 did not record --hide-names. Hiding them is the reading that cannot leak.
    report = stored["report"] and {
        "file": None,
        "results": stored["report"],
        "settings": {"hide_names": True},
    }
    analysis = {"results": results, "settings": _analysis_settings(results), "report": report or None}
    platforms = {copy["reading"]["file"].get("platform") for copy in copies if copy["table"] == "follows"}
    kept = ("calendar", "weeks", "agents", "filters", "funnels", "tables", "score_sets")
    return {name: stored[name] for name in kept} | {
        "loaded": _load_settings(stored, copies),
        "ties": {"from_replies": platforms <= _REPLY_PLATFORMS_OF_FORMAT_1} if platforms else {},
        "text_changes": {},
        "sources": copies,
        "analyses": {main: analysis},
        "main": main,
        "unfinished": {},
    }


def _copy(source: dict[str, Any], folder: Path, latest_stamp: str) -> dict[str, Any]:
    name, reading = source["name"], source["reading"]["file"]
    if "columns" in reading:
        unread = dict.fromkeys(_UNREAD_IN_FORMAT_1.get(source["table"], ()), "none")
        reading = reading | {"columns": reading["columns"] | unread}
    return {key: value for key, value in source.items() if key != "load"} | {
        "name": name if name.startswith("frame:") else relative_path(name, folder),
        "reading": source["reading"] | {"file": reading},
        "form": {"scores": "week", "agents": "agent"}.get(source["table"], "time"),
        "earlier": source["stamp"] != latest_stamp,
    }


def _load_settings(stored: dict[str, Any], copies: list[dict[str, Any]]) -> dict[str, Any]:
    calendar, filters = dict(stored["calendar"] or {}), dict(stored["filters"])
    inputs: dict[tuple[str, str, str | None], dict[str, Any]] = {}
    for copy in copies:
        reading = {
            name: value for name, value in copy["reading"]["file"].items() if value and value != "utf-8"
        }
        table = "dump" if "platform" in reading else copy["table"]
        key = table, copy["name"], reading.get("trait")
        inputs[key] = inputs.pop(key, {}) | {"table": table, "path": _partitioned(copy["name"])} | reading
        if copy["earlier"]:
            inputs[key]["update"] = "add"
        if "rejects" in copy["further_files"]:
            inputs[key]["skip_bad_rows"] = True
        if copy["form"] == "week":
            inputs[key] |= {name: value for name, value in calendar.items() if value not in ("UTC", 7)}
    if "end" in filters:
        calendar["end"] = filters.pop("end")
    return {
        "inputs": list(inputs.values()),
        "calendar": calendar,
        "filters": filters | {"keep": ["markup", "placeholders", "quotes", "retweets"]},
        "ties": {"ties": "follows"},
    }


def _partitioned(path: str) -> str:
    """A pattern for this one file, so that a folder such as kind=comment/ still supplies its column."""
    return re.sub(r"(?<![^/])(\w)(?=[^/]*=[^/]*/)", r"[\1]", path, count=1)


def _analysis_settings(results: dict[str, Any]) -> dict[str, Any] | None:
    """The options that the stored results were asked for. Format 1 kept no path to the covariates."""
    requests = [result["request"] for result in results.values() if "analysis" in result["request"]]
    if not requests:
        return None
    # Structure's request lacks the block null, so it gives way to homophily's.
    asked: dict[str, Any] = {}
    for request in sorted(requests, key=lambda request: request["analysis"] != "structure"):
        asked |= request
    same = ("nulls", "seed", "window", "null_models", "measures", "terms", "engine", "tergm_method")
    settings = {name: asked.get(name) for name in (*same, "goodness", "reliability", "layout")} | {
        "measure_weeks": asked.get("weeks"),
        "mixing": [request["by"] for request in requests if "by" in request],
        "unfilled": not asked.get("fill", True),
        "score_units": not asked.get("standardize", True),
    }
    if asked.get("window", 8) is None:
        settings["window"] = "none"
    return {name: value for name, value in settings.items() if value or (name, value) == ("nulls", 0)}
