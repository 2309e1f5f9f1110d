"""An experiment's TOML file, expanded into one set of options for each cell of its grid."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import fields
from difflib import get_close_matches
from itertools import product
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from chirplab.core.errors import InputError
from chirplab.generation.options import GenerateOptions, GrowOptions, inapplicable, is_inline_weights

Options = GrowOptions | GenerateOptions

TASKS: dict[str, type[Options]] = {"grow": GrowOptions, "generate": GenerateOptions}
MAX_CONDITIONS = 1_000
OF_THE_COMMAND = ("dry_run", "replace", "report")
OF_THE_WHOLE = ("max_cost", "reference")
PATHS = ("personas", "distributions", "template", "weights", "reference")
NEVER_IN_A_LABEL = (
    "base_url",
    "api_key_env",
    "concurrency",
    "timeout",
    "input_price",
    "output_price",
    "runs",
    "attempts",
)
NONE = "none"  # TOML has no null
# Where a plan can say more than a flag. It names tables and never holds them.
OWN_TYPES: dict[str, object] = {
    **dict.fromkeys(("personas", "template", "reference"), str | Path),
    **dict.fromkeys(("show", "categories"), str | Sequence[str]),
    "distributions": list[str | Path] | str | Path,
    "weights": dict | str | Path,
}


def expand(plan: Mapping[str, Any], folder: Path) -> list[tuple[Options, dict[str, str]]]:
    """Return each cell's options, and the settings that tell it from the others. Paths start at `folder`."""
    common = dict(plan)
    task, grids = common.pop("task", None), common.pop("grid", {})
    if not isinstance(task, str) or task not in TASKS:
        raise InputError('Begin with task = "grow" or task = "generate".')
    grids = grids if isinstance(grids, list) else [grids]
    cells: list[dict[str, Any]] = []
    for combination in _combinations(grids):
        settings = common | combination
        # A grid crosses rules with models, say, though only one rule uses a model.
        unused = inapplicable(settings)
        cell = {name: value for name, value in settings.items() if name not in unused}
        if cell not in cells:
            cells.append(cell)
    crossed = dict.fromkeys(name for grid in grids for name in grid)
    for name in [*common, *crossed]:
        if not any(name in cell for cell in cells):
            raise InputError(f"{name} has no effect with these rules and methods. Remove it.")
    varied = [
        name
        for name in crossed
        if name not in NEVER_IN_A_LABEL and any(cell.get(name) != cells[0].get(name) for cell in cells)
    ]
    return [(_options(TASKS[task], cell, folder), _described(cell, varied)) for cell in cells]


def _combinations(grids: list[Any]) -> Iterator[dict[str, Any]]:
    if not grids or not all(isinstance(grid, Mapping) for grid in grids):
        raise InputError("grid must be a section that starts with [grid].")
    for name, values in (item for grid in grids for item in grid.items()):
        if name in (*OF_THE_WHOLE, "task") or not (isinstance(values, list) and values):
            raise InputError(
                f"Under [grid], {name} must list the values to try. Other settings go above [grid]."
            )
    if sum(math.prod(map(len, grid.values())) for grid in grids) > MAX_CONDITIONS:
        raise InputError(f"The grid is past the limit of {MAX_CONDITIONS:,} conditions. Divide it.")
    for grid in grids:
        yield from (dict(zip(grid, values, strict=True)) for values in product(*grid.values()))


def _options(task: type[Options], cell: Mapping[str, Any], folder: Path) -> Options:
    types: dict[str, Any] = {one.name: one.type for one in fields(task) if one.name not in OF_THE_COMMAND}
    types |= {name: kind for name, kind in OWN_TYPES.items() if name in types}
    settings = {}
    for name, value in cell.items():
        if name not in types:
            close = get_close_matches(name.lower(), types, 1)
            cure = f"Did you mean {close[0]}?" if close else f"Choose from: {', '.join(types)}."
            raise InputError(f"Unknown setting {name!r}. {cure}")
        if value == NONE:
            continue
        try:
            settings[name] = TypeAdapter(types[name]).validate_python(value, strict=True)
        except ValidationError as error:
            cure = " To try several values, list them under [grid]." if isinstance(value, list) else ""
            raise InputError(f"{name}: {error.errors()[0]['msg'].removeprefix('Input ')}.{cure}") from None
        if name in PATHS:
            settings[name] = _located(settings[name], folder, name)
    return task(**settings)


def _located(value: Any, folder: Path, name: str) -> Any:
    if isinstance(value, list):
        return [_located(one, folder, name) for one in value]
    is_inline = name == "weights" and (isinstance(value, dict) or is_inline_weights(value))
    return value if is_inline else folder / Path(value).expanduser()


def _described(cell: Mapping[str, Any], varied: list[str]) -> dict[str, str]:
    described = {name: _short(cell[name]) for name in varied if name in cell}
    if described.get("attribute") == NONE:
        described["attribute"] = "degree only"
    if "model" in described:
        described.pop("rule", None)
    return described


def _short(value: object) -> str:
    if isinstance(value, Mapping):
        return " ".join(f"{name}={_short(one)}" for name, one in value.items())
    if isinstance(value, list):
        return "+".join(map(_short, value))
    return ("on" if value else "off") if isinstance(value, bool) else str(value)
