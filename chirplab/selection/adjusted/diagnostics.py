"""What the adjusted estimator decided and dropped on its way."""

from dataclasses import asdict, dataclass, field

import polars as pl

SCHEMA = pl.Schema({"guard": pl.String, "applied": pl.Boolean, "value": pl.Float64, "note": pl.String})


@dataclass(frozen=True)
class Guard:
    guard: str
    applied: bool
    value: float | None
    note: str


@dataclass
class Diagnostics:
    guards: list[Guard] = field(default_factory=list)
    dropped: dict[str, int] = field(default_factory=dict)

    def guard_table(self) -> pl.DataFrame:
        return pl.DataFrame([asdict(guard) for guard in self.guards], schema=SCHEMA)
