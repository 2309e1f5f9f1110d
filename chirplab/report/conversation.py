"""The report's findings, section and methods text on accommodation and reply choice."""

from collections.abc import Iterator
from math import exp

import polars as pl

from chirplab.core.results import Result
from chirplab.core.verdicts import LEVEL
from chirplab.core.wording import listed
from chirplab.plots.conversation import TERMS
from chirplab.report.context import CANNOT_TELL, Context, Row, evidence, whole_period
from chirplab.report.numbers import interval, number, p_phrase, p_value, ratio_interval, with_error
from chirplab.report.page import Block, Figure, Table
from chirplab.report.vocabulary import as_name

# By verdict and basis: only the instrumented slope rules out a subject that passes to the replies.
ACCOMMODATION_ANSWERS = {
    ("positive", "instrumented"): "Yes, on this evidence.",
    ("positive", "within-thread"): "Replies resemble their parents, beyond the thread's subject.",
    ("negative", "instrumented"): "No: they move away from them.",
    ("negative", "within-thread"): "No: they move away from them.",
    ("none found", "instrumented"): "No sign of it.",
    ("none found", "within-thread"): "No sign of it.",
}
CHOICE_ANSWERS = {
    "negative": "Yes, on this evidence.",
    "positive": "No: they favour unlike posts.",
    "none found": "No sign of it.",
}


def accommodation_basis(result: Result) -> str:
    """The slope on which a claim may rest: the instrumented one, if it is used or bears the other out."""
    adjusted, instrumented = (
        whole_period(result, method, "parent") for method in ("adjusted", "instrumented")
    )
    borne_out = adjusted["verdict"] == "positive" and (instrumented["ci_low"] or 0) > 0
    return "instrumented" if borne_out else result.tidy("guards")["basis"][0]


def accommodation(result: Result, _: Context) -> tuple[str, str]:
    rows = {row["method"]: row for row in result.table.to_dicts()}
    row, naive, instrumented = rows["adjusted"], rows["naive"], rows["instrumented"]
    answer = ACCOMMODATION_ANSWERS.get((row["verdict"], accommodation_basis(result)), CANNOT_TELL)

    def estimate() -> str:
        return (
            f"When a post scores one point higher, a reply to it scores {number(abs(row['estimate']))} "
            f"points {'higher' if row['estimate'] >= 0 else 'lower'} (95% interval "
            f"{interval(row['ci_low'], row['ci_high'])}, {p_phrase(row['p_value'])})."
        )

    parts = []
    if result.tidy("guards")["basis"][0] == "within-thread" and instrumented["estimate"] is not None:
        parts.append(
            "The instrumented slope, which neither a drifting subject nor noise can mislead, is "
            f"{number(instrumented['estimate'])} "
            f"({interval(instrumented['ci_low'], instrumented['ci_high'])})."
        )
    if differing := result.tidy("groups").filter(pl.col("p_differs") < LEVEL).to_dicts():
        pairs = [f"{_pair(group)} ({number(group['estimate'])})" for group in differing]
        parts.append(f"The slope differs from that of all other replies for {listed(pairs)}.")
    if naive["estimate"] is not None:
        parts.append(
            f"The naive slope is {number(naive['estimate'])}, but it includes the threads' subjects."
        )
    return answer, evidence(row, estimate, [*parts, _left_out(result)])


def _left_out(result: Result) -> str:
    """The commonest reason for which replies were not used."""
    dropped = {
        reason: count for reason, count in result.dropped.items() if count and reason.startswith("replies")
    }
    if not dropped:
        return ""
    reason = max(dropped, key=dropped.__getitem__)
    return f"The largest group left out is {reason.removesuffix(' (adjusted)')} ({dropped[reason]:,})."


def reply_choice(result: Result, _: Context) -> tuple[str, str]:
    row = result.table.row(0, named=True)

    def estimate() -> str:
        return (
            "Within a thread, one more standard deviation between a post's score and an agent's usual one "
            f"multiplies the rate at which the agent answers it by {number(exp(row['estimate']), 2)} "
            f"(95% interval {ratio_interval(row, 2)}, {p_phrase(row['p_value'])})."
        )

    return CHOICE_ANSWERS.get(row["verdict"], CANNOT_TELL), evidence(row, estimate)


def conversation_section(context: Context) -> Iterator[Block]:
    if result := context.get("accommodation"):
        yield from _accommodation_blocks(result)
    if result := context.get("reply-choice"):
        yield from _choice_blocks(result)


def _accommodation_blocks(result: Result) -> Iterator[Block]:
    settings = result.settings
    groups = (
        f"Groups are by {as_name(settings['by'])}."
        if settings["by"]
        else f"An author is a newcomer for its first {settings['newcomer_posts']} posts in the study."
    )
    yield Figure(
        "accommodation",
        "Accommodation, with 95% intervals. Above 0, replies move towards the posts that they answer. "
        f"{groups}",
        result.plot,
        height=4.2,
    )
    yield (
        "The adjusted slope is the within-thread one, with a wider interval, unless the data show a drifting "
        "subject or the instrumented slope differs from it. It is then the instrumented one."
    )
    for (method,), rows in result.tidy("assumptions").group_by("method", maintain_order=True):
        yield f"The {method} slope rests on these assumptions. {' '.join(rows['assumption'])}"
    whole = pl.concat([result.table, result.tidy("groups")], how="diagonal")
    shown = [
        {
            "Replies": "All" if row["replier"] is None else _pair(row),
            "Method": row["method"].capitalize(),
            "Slope (SE)": with_error(row["estimate"], row["std_error"]),
            "95% interval": interval(row["ci_low"], row["ci_high"]),
            "p": p_value(row["p_value"]),
            "Differs, p": p_value(row["p_differs"]),
            "N": row["n_obs"],
            "Verdict": row["verdict"] or "",
        }
        for row in whole.to_dicts()
        if row["n_obs"] or row["replier"] is None
    ]
    caption = (
        "Accommodation in score points, overall and for each group of replier → parent's author. N counts "
        "replies. “Differs” tests a pair of groups against all other replies. It and the groups' verdicts "
        "are corrected for their number."
    )
    yield Table("accommodation", caption, pl.DataFrame(shown, infer_schema_length=None), whole)


def _choice_blocks(result: Result) -> Iterator[Block]:
    yield Figure(
        "reply-choice",
        "Reply choice within threads, with 95% intervals. For the gap, a ratio below 1 means that agents "
        "answer posts like their own usual style. The other terms are controls.",
        result.plot,
        height=2.4,
    )
    yield f"Reply choice rests on these assumptions. {' '.join(result.tidy('assumptions')['assumption'])}"
    shown = [
        {
            "Term": TERMS[row["term"]],
            "Estimate (SE)": with_error(row["estimate"], row["std_error"]),
            "Rate ratio": None if row["estimate"] is None else exp(row["estimate"]),
            "95% interval": ratio_interval(row),
            "p": p_value(row["p_value"]),
            "N": row["n_obs"],
        }
        for row in result.table.to_dicts()
    ]
    caption = "Reply choice. An estimate is the log of its rate ratio, and N counts replies."
    yield Table("reply-choice", caption, pl.DataFrame(shown), result.table, folded=True)


def conversation_methods(context: Context) -> Iterator[str]:
    if result := context.get("accommodation"):
        yield (
            "Accommodation is the slope of a reply's score on that of the post answered, with author and "
            "thread effects and controls for depth and position. Each reply was set against the later ones "
            "in its thread (Arellano and Bover 1995), replies to oneself were left out, and errors were "
            "clustered by thread."
        )
        guards = result.tidy("guards").row(0, named=True)
        if guards["basis"] == "instrumented":
            yield f"{guards['note']} So the parent's score was instrumented by its author's in other threads."
        elif guards["basis"]:
            yield "No drift of the subject was seen; the interval allows for unseen drift and scorer noise."
    if context.get("reply-choice"):
        yield (
            "Reply choice was estimated with a relational event model (Butts 2008), as a conditional logit "
            "of two replies' parents against their swap. It used the gap between a post's score and the "
            "replier's usual score in other threads, with controls for recency, earlier contact, "
            "reciprocity, being addressed and first posts."
        )


def _pair(row: Row) -> str:
    return " → ".join(as_name(row[side]) for side in ("replier", "parent"))
