"""What the model is asked, and how each answer is checked. Nothing is ever corrected or guessed."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from chirplab.generation.prompts import fill
from chirplab.llm.errors import InvalidAnswer
from chirplab.llm.questions import storable

Value = TypeVar("Value")
Picks = list[tuple[int, str | None]]  # each node chosen, with the reason if one was asked for

MAX_ENUM = 1_000  # OpenAI's limit; past it, names are checked only on arrival
MAX_TEXT = 200  # characters of a reason, or of a persona's interests
TYPICAL_FRIENDS = 5
TYPICAL_TEXT = "a few words that stand in for an answer in an estimate"
WRONG_FORM = "wrong form"


@dataclass(frozen=True)
class Query(Generic[Value]):
    """A prompt, with a `typical` answer on which a dry run goes on."""

    text: str
    schema: Mapping[str, Any]
    check: Callable[[dict[str, Any]], Value]
    typical: dict[str, Any]


def choice_query(
    template: str, you: str, members: str, node_of: Mapping[str, int], count: int | None, reasons: bool
) -> Query[Picks]:
    """Ask one chooser for `count` of the names in `node_of`, or for any number."""

    def check(answer: dict[str, Any]) -> Picks:
        items = _typed(answer.get("chosen"), list)
        if reasons:
            entries = [_typed(item, dict) for item in items]
            picks: Picks = [(_node(one.get("name"), node_of), _text(one.get("reason"))) for one in entries]
        else:
            picks = [(_node(name, node_of), None) for name in items]
        if len({node for node, _ in picks}) < len(picks):
            raise InvalidAnswer("repeated name")
        if count is not None and len(picks) != count:
            raise InvalidAnswer("wrong count")
        return picks

    item, form = _name_schema(node_of), '"name"'
    typical: list[Any] = list(node_of)[: count or TYPICAL_FRIENDS]
    if reasons:
        item, form = (
            _object(name=item, reason=_TEXT_SCHEMA),
            '{"name": "...", "reason": "one short sentence"}',
        )
        typical = [{"name": name, "reason": TYPICAL_TEXT} for name in typical]
    how_many = "as many or as few as suits you" if count is None else f"exactly {count}"
    instruction = f'Choose {how_many}, each at most once. Answer in JSON: {{"chosen": [{form}, ...]}}'
    schema = _object(chosen=_array(item, count or 0, count or len(node_of)))
    return Query(fill(template, instruction, you=you, members=members), schema, check, {"chosen": typical})


def network_query(template: str, members: str, node_of: Mapping[str, int]) -> Query[list[tuple[int, int]]]:
    """Ask for a whole network. A pair listed twice is one friendship."""

    def check(answer: dict[str, Any]) -> list[tuple[int, int]]:
        pairs: dict[frozenset[int], tuple[int, int]] = {}
        for pair in _typed(answer.get("friendships"), list):
            if len(_typed(pair, list)) != 2:
                raise InvalidAnswer(WRONG_FORM)
            one, other = (_node(name, node_of) for name in pair)
            if one == other:
                raise InvalidAnswer("repeated name")
            pairs.setdefault(frozenset((one, other)), (one, other))
        return list(pairs.values())

    names = list(node_of)
    # A small model may never end the list. Local servers cannot compile a large bound.
    n_pairs = len(names) * (len(names) - 1) // 2
    bound = {"maxItems": n_pairs} if n_pairs <= MAX_ENUM else {}
    schema = _object(friendships={"type": "array", "items": _array(_name_schema(node_of), 2, 2)} | bound)
    instruction = 'List each friendship once. Answer in JSON: {"friendships": [["name", "name"], ...]}'
    typical = {
        "friendships": [list(pair) for gap in (1, 2) for pair in zip(names, names[gap:], strict=False)]
    }
    return Query(fill(template, instruction, members=members), schema, check, typical)


def interests_query(template: str, you: str) -> Query[str]:
    text = fill(template, 'Answer in JSON: {"interests": "..."}', you=you)
    schema = _object(interests=_TEXT_SCHEMA)
    return Query(text, schema, lambda answer: _text(answer.get("interests")), {"interests": TYPICAL_TEXT})


def topics_query(template: str, reasons: Sequence[str], topics: Sequence[str]) -> Query[list[list[str]]]:
    """Ask which of `topics` each reason rests on."""
    numbers = [str(number) for number in range(1, len(reasons) + 1)]

    def check(answer: dict[str, Any]) -> list[list[str]]:
        given = [_typed(answer.get(number), list) for number in numbers]
        if any(topic not in topics for listed in given for topic in listed):
            raise InvalidAnswer("invented topic")
        return [[topic for topic in topics if topic in listed] for listed in given]

    numbered = (
        f"{n}. {json.dumps(reason, ensure_ascii=False)}" for n, reason in zip(numbers, reasons, strict=True)
    )
    instruction = 'Answer in JSON, with a list for each number: {"1": ["...", ...], ...}'
    text = fill(template, instruction, reasons="\n".join(numbered), topics=", ".join(topics))
    topic = {"type": "string"} | ({"enum": list(topics)} if len(topics) * len(numbers) <= MAX_ENUM else {})
    schema = _object(**dict.fromkeys(numbers, _array(topic, 0, len(topics))))
    return Query(text, schema, check, {number: list(topics[:2]) for number in numbers})


_TEXT_SCHEMA = {"type": "string", "maxLength": MAX_TEXT}


def _object(**properties: Mapping[str, Any]) -> dict[str, Any]:
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


def _array(item: Mapping[str, Any], fewest: int, most: int) -> dict[str, Any]:
    return {"type": "array", "items": item, "minItems": fewest, "maxItems": most}


def _name_schema(names: Mapping[str, int]) -> dict[str, Any]:
    return {"type": "string"} | ({"enum": list(names)} if len(names) <= MAX_ENUM else {})


def _typed(value: object, kind: type[Value]) -> Value:
    if not isinstance(value, kind):
        raise InvalidAnswer(WRONG_FORM)
    return value


def _node(given: object, node_of: Mapping[str, int]) -> int:
    if (name := _typed(given, str)) not in node_of:
        raise InvalidAnswer("invented name")
    return node_of[name]


def _text(value: object) -> str:
    if not (text := " ".join(storable(_typed(value, str)).split())):
        raise InvalidAnswer("empty text")
    return text[:MAX_TEXT]
