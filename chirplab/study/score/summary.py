"""What `Study.score` returns and `chirplab score` prints."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from chirplab.core.wording import counted
from chirplab.llm.cost import Usage
from chirplab.scoring.traits import DEFAULT_TRAIT, Trait
from chirplab.scoring.wording import describe_fast

BATCHES_PENDING = 6  # the exit code


def on_order_line(requests: int) -> str:
    return f"On order in batches: {requests:,}. Run the same command later to collect them."


@dataclass(frozen=True, repr=False)
class ScoreSummary:
    """This call's work. `missing` counts failed documents by reason; `unscored` ones are not yet tried.

    `details` are those of the whole set: its `posts_left_out` by reason, and the check of `fast` scores.
    """

    trait: Trait
    scorer: str
    scored: int
    already_scored: int
    unscored: int
    missing: Mapping[str, int] = field(default_factory=dict)
    split: int = 0
    usage: Usage | None = None
    left_out: tuple[str, ...] = ()
    on_order: int = 0
    details: Mapping[str, Any] = field(default_factory=dict)

    @property
    def finished(self) -> bool:
        """False while batches are on order."""
        return not self.on_order

    def __repr__(self) -> str:
        scorer = self.scorer if self.usage else f"the {self.scorer} scorer"
        lines = [
            f"Scored {counted(self.scored, 'document')} for {self.trait.name} with {scorer}"
            + (f"; {self.already_scored:,} already had a score." if self.already_scored else ".")
        ]
        lines += [f"Missing, {reason}: {count:,}" for reason, count in self.missing.items()]
        left_out = self.details.get("posts_left_out", {})
        lines += [f"Posts without a score, {reason}: {count:,}" for reason, count in left_out.items()]
        if "fast" in self.details:
            lines.append(describe_fast(self.details["fast"]))
        if self.split:
            lines.append(f"Too long for the model, so scored in parts: {self.split:,}")
        if self.left_out:
            lines.append(f"The server does not accept, so requests left out: {', '.join(self.left_out)}.")
        if self.usage:
            lines.append(f"Spent: {self.usage}.")
        if self.unscored:
            lines.append(f"Not yet scored: {counted(self.unscored, 'document')}.")
        if self.on_order:
            lines.append(on_order_line(self.on_order))
        scale = f"Scores run from 0 ({self.trait.low}) to 100 ({self.trait.high})."
        if self.trait.name.startswith(DEFAULT_TRAIT):
            return "\n".join(
                [*lines, f"{scale} They describe a text's stereotyped style, not anyone's gender."]
            )
        return "\n".join([*lines, f"{scale} They describe the text, not its author."])


@dataclass(frozen=True, repr=False)
class ScoreEstimate:
    """What a dry run found. `usage` is None for the embedded scorer, which costs nothing."""

    trait: Trait
    scorer: str
    documents: int
    usage: Usage | None = None
    server: str | None = None
    finished = True

    def __repr__(self) -> str:
        job = f"Would score {counted(self.documents, 'document')} for {self.trait.name}"
        if self.usage is None:
            return f"{job} with the {self.scorer} scorer, at no cost. No text would be sent to a provider."
        lines = [
            f"{job} with {self.scorer} at {self.server}. Nothing was sent.",
            f"Estimate: {self.usage}.",
            "Tokens are guessed from length. Retries and a reasoning model's hidden tokens come on top.",
        ]
        if self.usage.cost is None:
            lines.append("For the cost, add --input-price and --output-price, each for a million tokens.")
        return "\n".join(lines)
