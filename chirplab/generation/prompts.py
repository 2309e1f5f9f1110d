"""Prompt templates, and the text that fills them."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from importlib.resources import files
from pathlib import Path
from string import Template

import numpy as np
import polars as pl

from chirplab.core.errors import InputError
from chirplab.core.files import PathLike, read_text

MAX_PROMPT_CHARACTERS = 400_000  # about 100,000 tokens
NAME_LETTERS, NAME_LENGTH = "bcdfghjklmnpqrstvwxz", 4  # without vowels, no name is a word
MAX_NAMES = len(NAME_LETTERS) ** NAME_LENGTH

# Each template's placeholders; it must use the first.
PLACEHOLDERS = {
    "grow": ("members", "you"),
    "local": ("members", "you"),
    "sequential": ("members", "you"),
    "global": ("members",),
    "interests": ("you",),
    "reasons": ("reasons", "topics"),
}
_COULD_PASS_FOR_A_FIELD = re.compile(r'[;:"]|[^\S ]')


def load_templates(main: str, further: Sequence[str], own: PathLike | None) -> dict[str, str]:
    """Return templates by name. `own` is a file for `main`, or a folder of files such as local.txt."""
    wanted, paths = [main, *further], {}
    if own is not None and Path(own).is_dir():
        paths = {name: path for name in wanted if (path := Path(own) / f"{name}.txt").exists()}
        if not paths:
            raise InputError(f"{own} holds no template for these settings. Name yours {main}.txt.")
    elif own is not None:
        paths = {main: Path(own)}
    built_in = files("chirplab.generation") / "prompts"
    return {
        name: _checked(paths[name], name)
        if name in paths
        else (built_in / f"{name}.txt").read_text("utf-8").strip()
        for name in wanted
    }


def _checked(path: Path, name: str) -> str:
    template, allowed = Template(read_text(path).strip()), PLACEHOLDERS[name]
    used = template.get_identifiers()
    cure = (
        f"A {name} template can use {' and '.join(f'${one}' for one in allowed)}; write $$ for a dollar sign."
    )
    if not template.is_valid():
        raise InputError(f"{path} has a $ that starts no placeholder. {cure}")
    if unknown := [one for one in used if one not in allowed]:
        raise InputError(f"{path} has the unknown placeholder ${unknown[0]}. {cure}")
    if allowed[0] not in used:
        raise InputError(f"{path} does not use ${allowed[0]}. Put it where that text belongs.")
    if len(re.findall(rf"\$\{{?{allowed[0]}", template.template)) > 1:
        raise InputError(f"{path} uses ${allowed[0]} more than once. Keep one.")
    return template.template


def fill(template: str, instruction: str, **values: str) -> str:
    """The instruction on the answer's form always comes last, so that no template can break the reading."""
    return f"{Template(template).substitute(values)}\n\n{instruction}"


def fresh_names(count: int, rng: np.random.Generator) -> list[str]:
    """Distinct random names, so that no member gains from a name that the model likes."""
    numbers = rng.choice(MAX_NAMES, count, replace=False)
    digits = numbers[:, None] // len(NAME_LETTERS) ** np.arange(NAME_LENGTH) % len(NAME_LETTERS)
    return np.array(list(NAME_LETTERS))[digits].view(f"U{NAME_LENGTH}").ravel().tolist()


def fields(people: pl.DataFrame, labels: Mapping[str, str]) -> list[list[str]]:
    """For each person, "label: value" for each column in `labels` that is not blank."""
    return [
        [
            f"{quoted(label)}: {quoted(row[column])}"
            for column, label in labels.items()
            if row[column] is not None
        ]
        for row in people.iter_rows(named=True)
    ]


def quoted(value: object) -> str:
    """A value as it is, or in quotation marks if it could pass for another field or member."""
    text = str(int(value) if isinstance(value, float) and value.is_integer() else value)
    return json.dumps(text, ensure_ascii=False) if _COULD_PASS_FOR_A_FIELD.search(text) else text


def profile(own_fields: Iterable[str], heading: str = "Your profile") -> str:
    described = "; ".join(own_fields)
    return described and f"{heading} is {described}"


def member_line(
    name: str, own_fields: Sequence[str], degree: int | None, friends: Sequence[str] | None
) -> str:
    ties = []
    if friends is not None:
        ties = [f"friends: {', '.join(friends) or 'none'}"]
    elif degree is not None:
        ties = [f"connections: {degree}"]
    return "; ".join([f"- {name}", *ties, *own_fields])
