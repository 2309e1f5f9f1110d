"""Options turned into conditions, by reading the personas, tables, templates and weights that they name."""

import os
from collections.abc import Mapping
from numbers import Real
from pathlib import Path

import polars as pl

from chirplab.core.errors import InputError
from chirplab.core.files import read_toml
from chirplab.experiments.results import Experiment
from chirplab.generation.conditions import Condition
from chirplab.generation.options import (
    MAX_NODES,
    RESERVED_NAMES,
    GenerateOptions,
    GrowOptions,
    Weights,
    is_inline_weights,
)
from chirplab.generation.personas import sample_personas, shuffle_attributes
from chirplab.generation.prompts import load_templates

DEFAULT_PERSONAS = 50
MAX_WEIGHT = 1e9


def to_condition(options: GrowOptions | GenerateOptions, varied: Mapping[str, str]) -> Condition:
    personas, main, further = None, "grow", []
    if isinstance(options, GenerateOptions):
        personas, main = _personas(options), options.method
        further = [name for name in ("interests", "reasons") if getattr(options, name)]
    templates = load_templates(main, further, options.template) if options.rule == "llm" else {}
    condition = Condition(varied, options, personas, templates, _weights(options.weights))
    condition.check()
    return condition


def _personas(options: GenerateOptions) -> pl.DataFrame:
    from chirplab.experiments.attributes import read_attributes  # grow does without DuckDB

    if options.personas is not None:
        name = _name(options.personas, "personas")
        personas = read_attributes(options.personas, "personas", name).drop("run", strict=False)
        if not 2 <= personas.height <= MAX_NODES or personas.drop("id", strict=False).is_empty():
            raise InputError(
                f"{name} must have from 2 to {MAX_NODES:,} personas, and a column for each attribute."
            )
    else:
        sources = options.distributions
        sources = [] if sources is None else sources if isinstance(sources, list | tuple) else [sources]
        named = {_name(source, f"distribution {place}"): source for place, source in enumerate(sources, 1)}
        tables = {name: read_attributes(source, "distribution", name) for name, source in named.items()}
        personas = sample_personas(options.nodes or DEFAULT_PERSONAS, options.seed, options.all_ages, tables)
    if reserved := [name for name in personas.columns if name in RESERVED_NAMES and name != "id"]:
        raise InputError(f"An attribute cannot be called {reserved[0]!r}. Rename that column.")
    if options.shuffle:
        personas = shuffle_attributes(personas, options.seed)
    return personas.insert_column(0, pl.int_range(personas.height, eager=True).alias("agent"))


def _name(source: object, otherwise: str) -> str:
    return str(source) if isinstance(source, str | os.PathLike) else otherwise


def _weights(given: Weights | None) -> dict[str, float]:
    source = "weights"
    if given is None or isinstance(given, Mapping):
        weights = dict(given or {})
    elif is_inline_weights(given):
        weights = _inline_weights(str(given))
    elif Path(given).is_dir():
        weights = Experiment(given).choice_rule().weights
    else:
        weights, source = read_toml(given), str(given)
    for term, weight in weights.items():
        if isinstance(weight, bool) or not (isinstance(weight, Real) and abs(float(weight)) <= MAX_WEIGHT):
            raise InputError(f"{source}: the weight of {term} must be a number up to 1e9, not {weight!r}.")
    return {term: float(weights[term]) for term in sorted(weights)}


def _inline_weights(text: str) -> dict[str, float]:
    pairs = [part.rpartition("=") for part in text.split(",")]
    try:
        weights = {term.strip(): float(weight) for term, _, weight in pairs}
    except ValueError:
        weights = {}
    if len(weights) < len(pairs) or "" in weights:
        raise InputError(
            f'Cannot read the weights {text!r}. Name each term once, as in "degree=1.5,same_gender=2".'
        )
    return weights
