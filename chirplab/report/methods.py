"""A methods paragraph that states what was really done."""

import json
from collections.abc import Iterator

from chirplab.core.wording import counted, listed
from chirplab.ingest.filters import describe
from chirplab.report.context import NULL_NAMES, Context
from chirplab.report.controls import control_methods
from chirplab.report.conversation import conversation_methods
from chirplab.scoring.wording import describe_fast
from chirplab.store.manifest import Ties

SOURCE = "Gender Dynamics and Homophily in a Social Network of LLM Agents"
NOISE_SOURCES = {
    None: "estimated from how scores follow one another",
    "n_posts": "estimated with the number of posts behind each score",
    "std_error": "taken to be at least the scores' standard errors",
    "reliability": "taken from the scores' reliability",
}
WEIGHTS = {
    "homophily": "Assortativity counts each tie by its weight, and rewiring keeps the observed weights.",
    "structure": "Measures of structure and drawings count each tie once, whatever its weight.",
}


def methods_paragraph(context: Context) -> str:
    parts = (_data, _scores, _nulls, _selection, _influence, control_methods, conversation_methods, _software)
    return " ".join(text for part in parts for text in part(context))


def _data(context: Context) -> Iterator[str]:
    manifest = context.manifest
    text = f"We studied {counted(manifest.agents, 'agent')} over {counted(manifest.weeks, 'week')}"
    if calendar := manifest.calendar:
        text += f" of {counted(calendar.period, 'day')}, from {calendar.start} ({calendar.time_zone})"
    yield text + (f", with the filters {describe(manifest.filters)}." if manifest.filters else ".")
    if "follows" in manifest.tables:
        yield from tie_definition(manifest.ties)
        if manifest.ties.kind == "interactions" and "tie_memory" not in manifest.loaded["ties"]:
            yield "A tie's duration was set to the upper quartile of the gaps between a pair's contact weeks."


def tie_definition(ties: Ties) -> Iterator[str]:
    """What makes a tie in this study."""
    contact, contacts = ("reply", "replies") if ties.from_replies else ("contact", "contacts")
    if ties.kind == "interactions":
        lasting = (
            f"for {counted(ties.memory, 'week')} from when it was made" if ties.memory else "from then on"
        )
        ends = (
            "its author to the agent who was answered" if ties.from_replies else "its sender to its receiver"
        )
        yield f"Each {contact} tied {ends} {lasting}."
        yield f"A tie's weight in a week is the sum over the pair's {contacts} that still count."
    elif ties.kind == "snapshots":
        yield "The network was observed in waves, and each week has the ties of the latest wave."
    else:
        yield "Each week's network holds the ties in force at its end."
    if not ties.directed:
        yield "Ties have no direction."
    yield "Self-ties are left out." if ties.weighted else "Self-ties and repeats are left out."


def _scores(context: Context) -> Iterator[str]:
    if not (scores := context.scores):
        return
    provenance = scores.provenance
    if "low" not in provenance:
        yield f"We used {counted(scores.scored, 'ready-made weekly score')} of the trait “{context.trait}”."
        return
    scale = (
        f"scored for {context.trait}, from 0 ({provenance['low']}) to 100 ({provenance['high']}), by "
        f"{context.scorer}"
    )
    documents = counted(scores.scored, "document")
    if scores.by_post:
        yield (
            f"Each post was {scale}. An agent's posts of a week form one document, whose score is their "
            f"mean, with a standard error from the pooled variance within documents; {documents} got a score."
        )
    else:
        yield f"Each agent's posts of a week were joined into one document, and {documents} were {scale}."
    for reason, count in scores.details.get("posts_left_out", {}).items():
        yield f"We left out {counted(count, 'post')} ({reason})."
    if "origin" in provenance:
        yield provenance["origin"]
    if "fast" in scores.details:
        yield describe_fast(scores.details["fast"])
    if "revision" in provenance:
        yield f"The model's revision was {provenance['revision'][:12]}."
    if "parameters" in provenance:
        yield (
            "The request parameters were "
            f"{json.dumps(provenance['parameters'])}; the study stores the prompt."
        )


def _nulls(context: Context) -> Iterator[str]:
    for name, subject in (
        ("homophily", "Scalar assortativity was"),
        (
            "structure",
            "Clustering and reciprocity were" if context.manifest.ties.directed else "Clustering was",
        ),
    ):
        if result := context.get(name):
            settings = result.settings
            if name == "homophily":
                yield (
                    "For homophily, a silent week took the agent's last score, "
                    "and weeks before its first score took that one."
                )
            if settings["nulls"] and result.table["null_mean"].is_not_null().any():
                models = listed([NULL_NAMES[model] for model in settings["null_models"]])
                yield (
                    f"{subject} compared with {settings['nulls']:,} draws a week of the {models} "
                    f"null models (seed {settings['seed']})."
                )
            if "weights" in settings:
                yield WEIGHTS[name]


def _windows(settings: dict) -> str:
    if (window := settings["window"]) is None:
        return "the whole period"
    if window == "auto":
        return "the whole period and, where the data sufficed, for windows of about eight weeks or more,"
    return f"windows of {counted(window, 'week')} and the whole period"


def _units(settings: dict) -> str:
    text = f"Effects are in {'standard deviations' if settings['standardize'] else 'score points'}."
    if (error := settings.get("reliability_error")) is not None:
        return (
            f"{text} The scores' reliability was measured as {settings['reliability']:.2f} (SE {error:.2f})."
        )
    if settings["reliability"]:
        return f"{text} The scores' reliability was taken as {settings['reliability']}."
    return text


def _selection(context: Context) -> Iterator[str]:
    if result := context.get("selection"):
        settings = result.settings
        engine = (
            "exact conditional likelihood"
            if settings["engine"] == "exact"
            else f"{settings['tergm_method']} in R's tergm"
        )
        mutual = ["mutual"] if settings.get("directed", True) else []
        terms = listed(["edges", *mutual, "absdiff", *settings["terms"]])
        timing = (
            " The adjusted estimate compares each pair's score gap just before its tie with its gaps in "
            "earlier weeks, and with those of pairs that tied later, so that lasting similarity, shared "
            "shocks and drift cancel; the association does not. Both use expected true gaps from a Kalman "
            "filter, which allows for noisy and stale scores, and errors clustered by agent."
            if "association" in settings["methods"]
            else ""
        )
        if "recency" in result.table["term"]:
            timing += " Renewed contacts count as new ties, with controls for the pair's earlier contacts."
        elif context.manifest.ties.weighted:
            timing += " Weights do not enter these models."
        yield (
            f"Selection was estimated for {_windows(settings)} with a rate model for new ties that "
            f"conditions on each sender's and receiver's weekly activity (Jochmans 2018).{timing} "
            f"The published formation STERGM ({terms}), which is of whether a tie forms, was fitted by "
            f"{engine} (seed {settings['seed']}). {_units(settings)}"
        )


def _influence(context: Context) -> Iterator[str]:
    if result := context.get("influence"):
        settings = result.settings
        covariates = f", controlling for {listed(settings['covariates'])}" if settings["covariates"] else ""
        guards = result.tidy("guards")
        source = guards["noise_source"][-1] if "noise_source" in guards.columns else None
        yield (
            f"Influence was estimated for {_windows(settings)} from changes between weeks that were really "
            "scored, by the method of moments on forward orthogonal deviations, instrumented by the "
            f"partners' earlier scores, with Anderson-Rubin intervals{covariates}. It allowed for shocks "
            f"that neighbours share and for noise, {NOISE_SOURCES[source]}. "
            "The published two-way fixed-effects OLS and 2SLS models were fitted to "
            f"{'filled' if settings['fill'] else 'unfilled'} scores, "
            f"with errors clustered by agent. {_units(settings)}"
        )
    if context.get("selection") or context.get("influence"):
        yield f"P-values were Holm-corrected across windows. The published models follow “{SOURCE}”."


def _software(context: Context) -> Iterator[str]:
    used = dict.fromkeys(
        f"{name} {version}"
        for stored in context.manifest.results.values()
        for name, version in ({"chirplab": stored.version} | stored.request.get("versions", {})).items()
    )
    yield f"The analyses ran on {listed(list(used))}."
