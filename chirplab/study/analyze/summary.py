"""What `Study.analyze` returns and `chirplab analyze` prints."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True, repr=False)
class AnalysisSummary:
    """`seconds` holds each result that this call made; the others were `up_to_date`."""

    scores: str | None
    has_ties: bool
    seconds: dict[str, float]
    up_to_date: list[str]
    removed: list[str]
    folder: Path

    def __repr__(self) -> str:
        lines = [
            f"Analysed {self.scores}."
            if self.scores
            else "The study has no scores, so only its network was analysed."
        ]
        if not self.has_ties:
            lines.append(
                "The study has no ties, so there is no homophily, selection or influence to estimate."
            )
        if self.seconds:
            lines.append(
                "Made: " + ", ".join(f"{name} ({took:.1f} s)" for name, took in self.seconds.items())
            )
        if self.up_to_date:
            lines.append(f"Already up to date: {', '.join(self.up_to_date)}")
        if self.removed:
            lines.append(f"Removed, since other settings made them: {', '.join(self.removed)}")
        return "\n".join([*lines, f"Results are in {self.folder}"])
