"""Whether one estimator's verdict survives, in sentences."""

import polars as pl

from chirplab.core.verdicts import LEVEL
from chirplab.core.wording import counted
from chirplab.sensitivity.estimators import sign_found
from chirplab.sensitivity.rates import beyond_chance

MOST_NAMED = 4
LOSSES = {
    "reverses": "The sign reverses in {}.",
    "vanishes": "The effect vanishes in {}, where the interval holds 0 but not the main estimate.",
    "fades": "It fades in {}, as an effect that acts on one time scale would.",
    "too thin": "The data are too thin to tell in {}, which is no reversal.",
}


def conclude(rows: pl.DataFrame) -> str:
    """`rows` begin with the main analysis."""
    main, is_placebo = rows.row(0, named=True), pl.col("axis") == "placebo"
    variants = rows[1:].filter(~is_placebo)
    fitted = variants.filter(pl.col("outcome") != "not fitted")
    if fitted.is_empty():
        return "No variant could be fitted."
    parts = _of_an_effect(fitted) if sign_found(main) else _of_no_effect(fitted, main["verdict"])
    if unfitted := variants.height - fitted.height:
        parts.append(f"Another {counted(unfitted, 'variant')} could not be fitted.")
    placebos = rows.filter(is_placebo, pl.col("outcome") != "not fitted")
    if placebos.height:
        false = placebos.filter(outcome="false positive").height
        judged = (
            "more than chance allows, so distrust this test"
            if beyond_chance(false, placebos.height)
            else "which chance can explain"
        )
        parts.append(
            f"With agents' scores shuffled, an effect is found in {false or 'none'} of "
            f"{counted(placebos.height, 'placebo')}{f', {judged}' * bool(false)}."
        )
    return " ".join(parts)


def _of_an_effect(fitted: pl.DataFrame) -> list[str]:
    outcomes, agree = fitted["outcome"], fitted.filter(outcome="agrees").height
    alike = fitted.filter(pl.col("period").is_null())["outcome"]
    if "reverses" in outcomes or ("vanishes" in outcomes and not agree):
        lead = "The verdict does not survive"
    elif "vanishes" in outcomes:
        lead = "The verdict survives in part"
    elif 2 * (alike == "agrees").sum() >= len(alike):
        lead = "The verdict survives"
    else:
        lead = "No variant contradicts the verdict, but it needs most of the data"
    lines = (
        text.format(_named(fitted.filter(outcome=one))) for one, text in LOSSES.items() if one in outcomes
    )
    return [f"{lead}: it holds in {agree or 'none'} of {counted(fitted.height, 'variant')}.", *lines]


def _of_no_effect(fitted: pl.DataFrame, verdict: str) -> list[str]:
    found, thin = fitted.filter(outcome="appears"), fitted.filter(outcome="too thin")
    clear, variants = found.filter(pl.col("p_holm") < LEVEL), counted(fitted.height, "variant")
    survives = "The verdict survives: " * (verdict == "none found")
    if clear.height:
        parts = [
            f"{'The verdict does not survive: ' * bool(survives)}of {variants}, {_named(clear)} "
            f"show{'s' * (clear.height == 1)} an effect even after correcting for their number."
        ]
    elif found.height:
        parts = [
            f"{survives}of {variants}, an effect appears in {_named(found)}, "
            "but in none after correcting for their number."
        ]
    elif thin.height == fitted.height and not survives:
        return [f"The data are still too thin to tell in each of {variants}."]
    else:
        parts = [f"{survives}no effect appears in any of {variants}."]
    if thin.height and not survives:  # or finding nothing would pass for evidence of no effect
        parts.append(f"In {thin.height:,} of the variants, the data are still too thin to tell.")
    elif thin.height:
        parts.append(LOSSES["too thin"].format(_named(thin)))
    return [parts[0][0].upper() + parts[0][1:], *parts[1:]]


def _named(rows: pl.DataFrame) -> str:
    """Their number, and those with the fewest changes."""
    single = rows.filter(pl.col("axis") != "combined")["variant"].to_list()
    names = single[:MOST_NAMED] or [rows["variant"][0]]
    more = f" and {others:,} more" if (others := rows.height - len(names)) else ""
    return f"{rows.height:,} ({', '.join(f'“{name}”' for name in names)}{more})"
