"""The answer that opens a report. It reads the estimators' verdicts, and judges nothing itself."""

from collections.abc import Iterator
from typing import NamedTuple

from chirplab.core.wording import counted, listed
from chirplab.report.context import FOUND, UNNAMED_TRAIT, Context, sentence, whole_period
from chirplab.report.controls import control_traits
from chirplab.report.conversation import accommodation_basis
from chirplab.report.page import Summary


class Effect(NamedTuple):
    """The clause for the effect that is asked about, which has the verdict `sign`, and for its `opposite`.

    `term` finds its row, and the column `amount` says how many of `counted` it rests on.
    """

    term: str
    sign: str
    clause: str
    opposite: str
    amount: str
    counted: str


EFFECTS = {
    "selection": Effect(
        "absdiff",
        "negative",
        "agents choose similar others",
        "agents choose dissimilar others",
        "n_events",
        "new ties for selection",
    ),
    "influence": Effect(
        "peer",
        "positive",
        "agents move towards those they are tied to",
        "agents move away from those they are tied to",
        "n_obs",
        "changes of score for influence",
    ),
    "accommodation": Effect(
        "parent",
        "positive",
        "replies move towards the posts that they answer",
        "replies move away from the posts that they answer",
        "n_obs",
        "replies for accommodation",
    ),
    "reply-choice": Effect(
        "absdiff",
        "negative",
        "agents answer posts like their own",
        "agents answer posts unlike their own",
        "n_obs",
        "replies for reply choice",
    ),
}
RESEMBLE = "replies resemble the posts that they answer"  # where a cause is not established


def summary(context: Context) -> Iterator[Summary]:
    found, absent, open_questions, amounts = [], [], [], []
    for name, effect in EFFECTS.items():
        if not (result := context.get(name)):
            continue
        row = whole_period(result, "adjusted", effect.term)
        if row["verdict"] == "none found":
            absent.append(effect.clause)
        elif row["verdict"] not in FOUND:
            open_questions.append(effect.clause)
        elif row["verdict"] != effect.sign:
            found.append(effect.opposite)
        elif name == "accommodation" and accommodation_basis(result) != "instrumented":
            found.append(RESEMBLE)
        else:
            found.append(effect.clause)
        if row["estimate"] is not None:
            controls = f" given {traits}" if (traits := control_traits(result)) else ""
            amounts.append(f"{row[effect.amount]:,} {effect.counted}{controls}")
    if found or absent or open_questions:
        yield Summary(_answer(found, absent, open_questions), _basis(context, amounts))


def _answer(found: list[str], absent: list[str], open_questions: list[str]) -> str:
    rest = []
    if absent:
        rest.append(f"there is no sign that {_joined(absent, 'or', 'that ')}")
    if open_questions:
        rest.append(f"the data cannot tell whether {_joined(open_questions, 'or', 'whether ')}")
    first = f"on this evidence, {_joined(found, 'and')}" if found else ""
    return " ".join(sentence(text) for text in (first, ", and ".join(rest)) if text)


def _joined(clauses: list[str], conjunction: str, lead: str = "") -> str:
    """Clauses about agents share their subject, and come first."""
    of_agents = [clause.removeprefix("agents ") for clause in clauses if clause.startswith("agents ")]
    others = [clause for clause in clauses if not clause.startswith("agents ")]
    shared = [f"agents {listed(of_agents, conjunction)}"] if of_agents else []
    return f", {conjunction} {lead}".join([*shared, *others])


def _basis(context: Context, amounts: list[str]) -> str:
    assert context.scores
    scores = counted(context.scores.scored, "score")
    of_trait = f" of {context.trait}" * (context.trait != UNNAMED_TRAIT)
    agents = counted(context.manifest.agents, "agent")
    text = f"This rests on {scores}{of_trait} among {agents}, over {context.span}."
    return (
        f"{text} The estimates could use {listed(amounts)}."
        if amounts
        else f"{text} They did not allow an adjusted estimate."
    )
