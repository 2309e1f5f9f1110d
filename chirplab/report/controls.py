"""What a report says of the other traits that an estimate holds fixed."""

from collections.abc import Iterator

from chirplab.core.results import Result
from chirplab.core.wording import listed
from chirplab.report.context import Context
from chirplab.report.page import Finding
from chirplab.report.vocabulary import as_name


def control_traits(result: Result | None) -> str:
    """Such as "politics and mood"; empty without controls."""
    return listed(
        [
            as_name(trait.replace("_", " "))
            for trait in (result.settings.get("controls", ()) if result else ())
        ]
    )


def given(result: Result | None) -> str:
    """Such as ", given politics"; empty without controls."""
    return f", given {traits}" if (traits := control_traits(result)) else ""


def given_controls(finding: Finding, result: Result) -> Finding:
    if not (traits := control_traits(result)):
        return finding
    caution = f"Noise or gaps in the scores of {traits} leave part of that effect in this estimate."
    return Finding(
        finding.question.replace("?", f"{given(result)}?"),
        finding.answer,
        f"{finding.evidence.rstrip()} {caution}",
    )


def control_methods(context: Context) -> Iterator[str]:
    terms = {
        "selection": "the pair's earlier gap",
        "influence": "the agent's and its partners' earlier scores",
    }
    for name, added in terms.items():
        if traits := control_traits(context.get(name)):
            yield f"{name.capitalize()} was estimated given {traits}: each model gained {added} in {traits}."
