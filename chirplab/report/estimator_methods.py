"""The paragraphs of Methods on selection, influence and the rule for verdicts."""

from collections.abc import Iterator

from chirplab.core.results import Result
from chirplab.core.verdicts import LEVEL, SUBSTANTIAL_EFFECT
from chirplab.core.wording import counted, listed
from chirplab.report.context import Context, whole_period
from chirplab.report.summary import EFFECTS
from chirplab.report.vocabulary import as_name

SOURCE = "Fadaei, Moran and Yasseri 2026"
NO_ESTIMATE = "The data did not suffice for the adjusted estimate."
NOISE_SOURCES = {
    None: "estimated from how scores follow one another",
    "n_posts": "estimated with the number of posts behind each score",
    "std_error": "taken to be at least the scores' standard errors",
    "reliability": "taken from the scores' reliability",
}


def selection_methods(context: Context) -> Iterator[str]:
    if not (result := context.get("selection")):
        return
    settings = result.settings
    yield (
        f"Selection was estimated for {_windows(result)}. A rate model sets two new ties of one week "
        "against the same ties with their receivers swapped, which removes each agent's activity and "
        "popularity in that week (Jochmans 2018). That gives the association. The adjusted estimate further "
        "compares each pair's score gap just before its tie with its gaps in earlier weeks, and with those "
        "of pairs that tied later (Wang et al. 2011), so that lasting similarity, shared shocks and drift "
        "cancel. Both use expected true gaps from a Kalman filter, which allows for noisy and stale scores, "
        "and their errors allow for ties that share an agent."
    )
    if "recency" in result.table["term"]:
        yield "Renewed contacts count as new ties, with controls for the pair's earlier contacts."
    else:
        yield (
            "Only a pair's first tie counts, in either direction"
            + ", whatever its weight" * context.manifest.ties.weighted
            + "."
        )
    if whole_period(result, "adjusted", "absdiff")["estimate"] is None:
        yield NO_ESTIMATE
    engine = (
        "exact conditional likelihood"
        if settings["engine"] == "exact"
        else f"{settings['tergm_method']} in R's tergm"
    )
    terms = listed(["edges", *["mutual"] * settings["directed"], "absdiff", *settings["terms"]])
    models = (
        "formation and persistence STERGMs" if "persistence" in settings["methods"] else "formation STERGM"
    )
    yield (
        f"For comparison we fitted the published {models} (Krivitsky and Handcock 2014; {SOURCE}), with the "
        f"terms {terms}, on filled scores. The fit was by {engine} (seed {settings['seed']})."
    )
    yield _units(settings)


def influence_methods(context: Context) -> Iterator[str]:
    if not (result := context.get("influence")):
        return
    settings, guards = result.settings, result.tidy("guards").row(-1, named=True)
    covariates = [as_name(name) for name in settings["covariates"]]
    controlling = f", controlling for {listed(covariates)}" * bool(covariates)
    weighted = "weighted " * context.manifest.ties.weighted
    yield (
        f"Influence was estimated for {_windows(result)}. It is the effect of the {weighted}mean score of "
        f"an agent's partners, those to whom it is tied, on its next change of score{controlling}. Only "
        "changes between weeks that were really scored count. A score was modelled as a lasting level, a "
        f"slow drift, a fast part and noise, with the noise {NOISE_SOURCES[guards['noise_source']]}. Levels "
        "were removed by forward orthogonal deviations (Arellano and Bover 1995), and the partners' mean "
        "was instrumented by the fast part of their earlier scores. Each community of the network (Blondel "
        "et al. 2008) had its own effect in each week, and the smallest were pooled."
    )
    if guards["directed"]:
        yield "Tied agents still shared shocks, so only an effect in the direction of the ties was counted."
    elif guards["same_week_p"] is not None and guards["same_week_p"] < LEVEL:
        yield "Tied agents still shared shocks and most ties were mutual, so only the timing was used."
    if whole_period(result, "adjusted", "peer")["estimate"] is None:
        yield NO_ESTIMATE
    else:
        yield (
            "The estimate (Fuller 1977) and its interval (Anderson and Rubin 1949) bear a weak instrument, "
            "and the interval covers every amount of noise that fits the scores, up to a ceiling."
        )
    yield (
        f"For comparison we fitted the published two-way fixed-effects OLS and IV models ({SOURCE}) to "
        f"{'filled' if settings['fill'] else 'unfilled'} scores, with errors clustered by agent."
    )
    yield _units(settings)


def verdict_methods(context: Context) -> Iterator[str]:
    if any(map(context.get, EFFECTS)):
        yield (
            "An effect counts as found if its 95% interval leaves out 0. The verdict is “none found” if the "
            f"interval holds 0 and lies within ±{SUBSTANTIAL_EFFECT}, as a slope of one score on another or "
            "as a log rate ratio for each standard deviation. Otherwise the data cannot tell."
        )
    if any(_n_windows(result) for result in map(context.get, ("selection", "influence")) if result):
        yield "In a window, an effect must also pass a correction for the number of windows (Holm 1979)."


def _n_windows(result: Result) -> int:
    return result.table.select("first_week", "last_week").n_unique() - 1


def _windows(result: Result) -> str:
    if not (count := _n_windows(result)):
        return "the whole period"
    window = result.settings["window"]
    length = ", chosen by the amount of data" if window == "auto" else f" of {counted(window, 'week')}"
    return f"the whole period and for {count} windows{length}"


def _units(settings: dict) -> str:
    text = f"Effects are in {'standard deviations' if settings['standardize'] else 'score points'}."
    if (error := settings.get("reliability_error")) is not None:
        return (
            f"{text} The scores' reliability was measured as {settings['reliability']:.2f} (SE {error:.2f})."
        )
    if settings["reliability"]:
        return f"{text} The scores' reliability was taken as {settings['reliability']}."
    return text
