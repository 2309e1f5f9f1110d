"""The findings in plain sentences, each no stronger than its evidence."""

from collections.abc import Iterator

import polars as pl

from chirplab.core.results import Result
from chirplab.core.wording import counted, listed
from chirplab.report.context import (
    CANNOT_TELL,
    FOUND,
    LEVEL,
    NULL_NAMES,
    Context,
    Row,
    evidence,
    sentence,
    whole_period,
    window_name,
)
from chirplab.report.controls import given_controls
from chirplab.report.conversation import accommodation, reply_choice
from chirplab.report.numbers import interval, number, p_phrase, ratio_interval
from chirplab.report.page import Finding
from chirplab.report.sensitivity import false_positives, with_checks

SELECTION_ANSWERS = {
    "negative": "Yes, on this evidence.",
    "positive": "No: they favour dissimilar others.",
    "none found": "No sign of it.",
    "cannot tell": CANNOT_TELL,
}
INFLUENCE_ANSWERS = SELECTION_ANSWERS | {
    "positive": "Yes, on this evidence.",
    "negative": "No: they move away from them.",
}
ASSOCIATIONS = {
    "negative": "Similar agents tie more, for whatever reason",
    "positive": "Similar agents tie less, for whatever reason",
}


def findings(context: Context) -> Iterator[Finding]:
    for name, question, answer in (
        ("homophily", "Are tied agents alike? (homophily)", homophily),
        ("selection", "Do agents choose similar others? (selection)", selection),
        ("influence", "Do agents move towards those they are tied to? (influence)", influence),
        (
            "accommodation",
            "Do replies move towards the posts that they answer? (accommodation)",
            accommodation,
        ),
        ("reply-choice", "Do agents answer posts like their own? (reply choice)", reply_choice),
        ("dynamics", "Is the trait fluid?", fluidity),
    ):
        if result := context.get(name):
            finding = given_controls(Finding(question, *answer(result, context)), result)
            yield with_checks(finding, context, name)
    if context.scores:
        yield Finding("How sure can one be?", *certainty(context))
    elif structure := context.get("structure"):
        last = structure.table.filter(week=pl.col("week").max())
        sizes = [
            f"{value:,.0f} {name}"
            for name, value in last.select("measure", "observed").rows()
            if name in ("nodes", "edges")
        ]
        size = f"The last week's network has {listed(sizes)}. " if sizes else ""
        yield Finding(
            "What does this study show?",
            "Structure alone.",
            f"{size}Homophily, selection and influence need scores.",
        )


def homophily(result: Result, context: Context) -> tuple[str, str]:
    rows = result.table.filter(
        direction="directed" if result.settings.get("directed", True) else "undirected"
    )
    measured = rows.drop_nulls("observed")
    if measured.is_empty():
        return CANNOT_TELL, sentence(
            f"No week has a value: {rows['note'][-1] if rows.height else 'there are no weeks'}"
        )
    clear, excess = pl.col("p_value").fill_null(1) <= LEVEL, pl.col("observed") - pl.col("null_mean")
    weeks = measured.group_by("week", maintain_order=True).agg(
        pl.col("observed").first(), above=(clear & (excess > 0)).all(), below=(clear & (excess < 0)).all()
    )
    last, above, below = weeks.row(-1, named=True), int(weeks["above"].sum()), int(weeks["below"].sum())
    text = (
        "The scores at the two ends of a tie correlate at "
        f"{number(last['observed'])} in week {last['week']}, "
        f"and from {interval(*weeks['observed'].sort()[[0, -1]])} over {counted(weeks.height, 'week')}."
    )
    if 1 / (1 + result.settings["nulls"]) > LEVEL:
        return "Not tested.", f"{text} A test at the 5% level needs at least 19 null draws."
    models = listed([NULL_NAMES[model] for model in result.settings["null_models"]])
    differs = (
        f"is clearly higher in {above or 'none'} of those weeks and clearly lower in {below or 'none'}"
        if above or below
        else "does not stand out in any week"
    )
    text += f" Against chance ({models} nulls), it {differs}.\n"
    text += "Weeks share ties and scores, so they are not separate tests."
    if topics := context.get("topics"):
        text += f" {topics.conclusion}"
    if last["above"] and 2 * above > weeks.height:
        return "Yes.", text
    if last["below"] and 2 * below > weeks.height:
        return "No: tied agents are less alike than chance would make them.", text
    if 4 * max(above, below) > weeks.height:
        return f"{'Alike' if above >= below else 'Unalike'} for part of the time only.", text
    return "No consistent sign of it.", text


def selection(result: Result, context: Context) -> tuple[str, str]:
    row, association, published = (
        whole_period(result, method, "absdiff") for method in ("adjusted", "association", "stergm")
    )
    unit, digits = ("standard deviation", 2) if result.settings["standardize"] else ("point", 3)

    def ratio(row: Row) -> str:
        ends = ratio_interval(row, digits)
        return f"{number(row['ratio'], digits)} (95% interval {ends}, {p_phrase(row['p_value'])})"

    def estimate() -> str:
        return (
            f"When two agents' scores are one {unit} further apart than usual, that multiplies the rate of "
            f"a new tie by {ratio(row)}."
        )

    parts = [_clear_windows(result, "absdiff")]
    if association["estimate"] is not None:
        lead = ASSOCIATIONS.get(association["verdict"], "Similar agents do not clearly tie more")
        parts.append(f"{lead}: across all pairs, the ratio for each {unit} is {ratio(association)}.")
        if association["verdict"] in FOUND and (errs := false_positives(context, "selection", "association")):
            parts.append(f"Distrust that: with nothing planted, its test erred in {errs} of simulations.")
        elif (association["verdict"], row["verdict"]) == ("negative", "none found"):
            parts.append(
                "Something lasting explains that, such as a shared interest or agents' usual styles."
            )
    value = f"an odds ratio of {number(published['ratio'], 2)}"
    parts.append(_beside(row, published, "STERGM", value, false_positives(context, "selection", "stergm")))
    return SELECTION_ANSWERS[row["verdict"]], evidence(row, estimate, parts)


def influence(result: Result, context: Context) -> tuple[str, str]:
    row, published = (whole_period(result, method, "peer") for method in ("adjusted", "ols"))
    unit = "standard deviation" if result.settings["standardize"] else "point"

    def estimate() -> str:
        test = "" if row["p_value"] is None else f", {p_phrase(row['p_value'])}"
        return (
            f"When an agent's partners score one {unit} higher, its next change is "
            f"{number(abs(row['estimate']))} {unit}s {'higher' if row['estimate'] >= 0 else 'lower'} "
            f"(95% interval {interval(row['ci_low'], row['ci_high'])}{test})."
        )

    errs = false_positives(context, "influence", "ols")
    beside = _beside(row, published, "OLS model", number(published["estimate"]), errs)
    return INFLUENCE_ANSWERS[row["verdict"]], evidence(
        row, estimate, [_clear_windows(result, "peer"), beside]
    )


def _variance_left(context: Context) -> Row | None:
    """The share of variance within agents that is not noise, where it was measured."""
    reliability = context.get("reliability")
    row = reliability and reliability.table.filter(measure="within_variance_left").row(0, named=True)
    return row if row and row["ci_low"] is not None else None


def _clear_windows(result: Result, term: str) -> str:
    windows = result.table.filter(method="adjusted", term=term).head(-1)
    clear = [window_name(row) for row in windows.filter(pl.col("verdict").is_in(FOUND)).to_dicts()]
    if not clear:
        return ""
    where = f"weeks {listed(clear)}" if len(clear) <= 4 else counted(len(clear), "window")
    return f"Corrected for the number of windows, an effect is clear in {where}."


def _beside(adjusted: Row, published: Row, model: str, value: str, errs: str) -> str:
    if published["p_value"] is None:
        return f"The published {model} has no estimate."
    text = f"The published {model} gives {value} ({p_phrase(published['p_value'])})."
    confirmed = adjusted["verdict"] in FOUND and adjusted["estimate"] * published["estimate"] > 0
    if published["p_value"] <= LEVEL and not confirmed:
        text += " Do not rely on that alone: the model often finds effects in simulated data that have none."
        text += f" On this study's own ties, it did so in {errs} of simulations." * bool(errs)
    return text


def fluidity(result: Result, context: Context) -> tuple[str, str]:
    within = result.tidy("variance").row(by_predicate=pl.col("measure") == "within_share", named=True)
    if within["value"] is None:
        return CANNOT_TELL, sentence(within["note"])
    text = f"{within['value']:.0%} of the variance in scores lies within agents, and the rest between them."
    if (change := result.tidy("autocorrelation")["mean_abs_change"][0]) is not None:
        text += (
            " From one week to the next a score moves by "
            f"{number(change, 1 if change >= 1 else 3)} on average."
        )
    if reliability := context.get("reliability"):
        text += f" {reliability.conclusion}"
    if within["value"] < 0.1:
        return "Hardly: agents keep to their own level.", text
    if (left := _variance_left(context)) is None:
        return "Scores move, but that may be the scorer's noise.", text
    if left["ci_low"] <= 0:
        return "Scores move, but no more than the scorer's noise could explain.", text
    return (
        "Yes, beyond the scorer's noise."
        if left["value"] >= 0.5
        else "Somewhat; most of the movement is noise."
    ), text


def certainty(context: Context) -> tuple[str, str]:
    scores = context.scores
    assert scores
    meaning = (
        "A score describes the stereotyped style of a text, not anyone's gender."
        if scores.trait.startswith("gender_style")
        else "The findings are only as valid as those scores."
    )
    parts = [f"The scores come from {context.scorer}.", meaning]
    if absent := scores.missing + scores.unscored:
        parts.append(f"We counted {counted(absent, 'document')} without a score as silence.")
    parts.append(
        "The answers on what causes likeness use the adjusted estimators, which were tested on simulated "
        "platforms with known effects. Each assumes the things listed in its section. A wide interval means "
        "that the data are too thin, not that the effect is absent."
    )
    return "This is observation, not an experiment.", " ".join(parts)
