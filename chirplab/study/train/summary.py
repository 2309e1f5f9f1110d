"""What `Study.train` returns and `chirplab train` prints for a study."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from chirplab.llm.cost import Usage
from chirplab.study.score.summary import ScoreEstimate, ScoreSummary, on_order_line

if TYPE_CHECKING:
    from chirplab.scoring.training.train import TrainedScorer


@dataclass(frozen=True, repr=False)
class TrainingSummary:
    """The LLM's `usage`; and, once no request is `on_order`, the trained `scorer`, its file and its scoring.

    `scorer.accuracy` is the agreement with the LLM on documents of agents that were held out.
    """

    usage: Usage
    on_order: int
    scorer: "TrainedScorer | None" = None
    path: Path | None = None
    scoring: ScoreSummary | ScoreEstimate | None = None

    @property
    def finished(self) -> bool:
        """False while batches are on order."""
        return not self.on_order

    def __repr__(self) -> str:
        if self.on_order:
            return f"Spent: {self.usage}.\n{on_order_line(self.on_order)}"
        return f"{self.scorer}\nSpent: {self.usage}.\nSaved as {self.path}\n{self.scoring}"
