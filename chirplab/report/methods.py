"""The Methods section, which states what was really done."""

import json
from collections.abc import Iterator

from chirplab import __version__
from chirplab.core.wording import counted, listed
from chirplab.ingest.filters import describe
from chirplab.report.context import NULL_NAMES, Context
from chirplab.report.controls import control_methods
from chirplab.report.conversation import conversation_methods
from chirplab.report.estimator_methods import influence_methods, selection_methods, verdict_methods
from chirplab.report.vocabulary import as_name
from chirplab.scoring.wording import describe_fast
from chirplab.store.manifest import Ties

WEIGHTS = {
    "homophily": "Assortativity counts each tie by its weight, and rewiring keeps the observed weights.",
    "structure": "Measures of structure and drawings count each tie once, whatever its weight.",
}


def methods_section(context: Context) -> Iterator[str]:
    paragraphs = (
        [_data],
        [_scores, _checks],
        [_nulls],
        [selection_methods],
        [influence_methods],
        [conversation_methods],
        [control_methods, verdict_methods, _software],
    )
    for parts in paragraphs:
        if text := " ".join(text for part in parts for text in part(context)):
            yield text


def _data(context: Context) -> Iterator[str]:
    manifest = context.manifest
    text = f"We studied {counted(manifest.agents, 'agent')} over {context.span}"
    if calendar := manifest.calendar:
        text += f", from {calendar.start} ({calendar.time_zone})"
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
        yield f"A tie is a recent {contact}." if ties.memory else f"A tie is an earlier {contact}."
        yield f"Each {contact} tied {ends} {lasting}."
        yield f"A tie's weight in a week is the sum over the pair's {contacts} that still count."
    elif ties.kind == "snapshots":
        yield "A tie is a pair that a wave of the network lists. Each week has the latest wave's ties."
    elif ties.from_replies:
        yield "A tie is a first reply: from then on, it ties its author to the agent who was answered."
    else:
        yield (
            "A tie is a follow, from when one agent follows another until any unfollow."
            if ties.kind == "follows" and ties.directed
            else "A tie is a recorded link between two agents, from its start until any end."
        )
        yield "Each week's network holds the ties in force at its end."
    if not ties.directed:
        yield "Ties have no direction."
    yield "Self-ties are left out." if ties.weighted else "Self-ties and repeats are left out."


def _scores(context: Context) -> Iterator[str]:
    if not (scores := context.scores):
        return
    provenance = scores.provenance
    if "low" not in provenance:
        yield f"We used {counted(scores.scored, 'ready-made weekly score')} of the trait “{scores.trait}”."
        return
    scale = (
        f"scored for {context.trait}, from 0 ({as_name(provenance['low'])}) to 100 "
        f"({as_name(provenance['high'])}), by {context.scorer}"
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
            f"The request parameters were {json.dumps(provenance['parameters'])}; the study stores the "
            "prompt."
        )


def _checks(context: Context) -> Iterator[str]:
    if context.get("reliability"):
        yield "Reliability is the Spearman-Brown corrected correlation between two halves of a document."
    if context.get("topics"):
        yield "The trait's assortativity was ranked among those of random directions of the embedding."


def _nulls(context: Context) -> Iterator[str]:
    if context.get("homophily"):
        yield (
            "Homophily is scalar assortativity (Newman 2003), the correlation between the scores at the two "
            "ends of a tie. A silent week took the agent's last score, and weeks before its first score "
            "took that one."
        )
    shape = "Clustering and reciprocity were" if context.manifest.ties.directed else "Clustering was"
    drawn = False
    for name, subject in (("homophily", "Assortativity was"), ("structure", shape)):
        if result := context.get(name):
            settings = result.settings
            if result.table["null_mean"].count():
                models, drawn = [NULL_NAMES[model] for model in settings["null_models"]], True
                source = "Fosdick et al. 2018; " * ("configuration" in models)
                yield (
                    f"{subject} compared with {settings['nulls']:,} draws a week of the {listed(models)} "
                    f"null model{'s' * (len(models) > 1)} ({source}seed {settings['seed']})."
                )
            if "weights" in settings:
                yield WEIGHTS[name]
    if drawn:
        yield "P-values are two-sided, and count the observed network among the draws."


def _software(context: Context) -> Iterator[str]:
    results = context.manifest.results
    libraries = dict.fromkeys(
        f"{name} {version}"
        for stored in results.values()
        for name, version in stored.request.get("versions", {}).items()
    )
    yield f"The analyses ran on {listed([f'chirplab {__version__}', *libraries])}."
    for name, stored in results.items():
        if stored.version != __version__:  # a check of the scorer, which cannot always be repeated
            yield f"The result “{name}” is from chirplab {stored.version}."
