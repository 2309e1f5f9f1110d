"""What a job has spent or would spend, and the cap on it."""

from dataclasses import dataclass, replace

from chirplab.core.wording import counted
from chirplab.llm.errors import CapReached
from chirplab.llm.options import LLMOptions
from chirplab.llm.questions import Question, Reply
from chirplab.llm.tokens import prompt_tokens


@dataclass(frozen=True)
class Usage:
    """Requests and tokens, spent or estimated. `cost` is None without prices."""

    requests: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = None

    def priced(self, options: LLMOptions) -> "Usage":
        return replace(self, cost=options.cost(self.input_tokens, self.output_tokens))

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            self.requests + other.requests,
            self.input_tokens + other.input_tokens,
            self.output_tokens + other.output_tokens,
            None if self.cost is None or other.cost is None else self.cost + other.cost,
        )

    def __mul__(self, times: int) -> "Usage":
        return Usage(self.requests * times, self.input_tokens * times, self.output_tokens * times)

    def __str__(self) -> str:
        tokens = f"{self.input_tokens:,} input and {self.output_tokens:,} output tokens"
        cost = "" if self.cost is None else f", cost {money(self.cost)}"
        return f"{counted(self.requests, 'request')}, {tokens}{cost}"


def money(amount: float) -> str:
    """Show cents, or more decimals of a small amount."""
    return f"{amount:,.2f}" if amount >= 0.1 or not amount else f"{amount:.6f}".rstrip("0")


class Budget:
    """Counts what is spent, and sets aside the likely cost of requests that are still out."""

    def __init__(self, options: LLMOptions) -> None:
        self._options = options
        self.usage = Usage().priced(options)
        self._longest_answer = 0
        self._worst_undercount = 1.0
        self.reserved = 0.0

    def record(self, reply: Reply, estimated_input: int) -> None:
        self.usage = (self.usage + Usage(1, reply.input_tokens, reply.output_tokens)).priced(self._options)
        self._longest_answer = max(self._longest_answer, reply.output_tokens)
        self._worst_undercount = max(self._worst_undercount, reply.input_tokens / max(estimated_input, 1))

    def likely_cost(self, question: Question) -> float:
        """Return a high estimate, from the dearest replies so far; 0 when there is no cap to keep."""
        if self._options.max_cost is None:
            return 0
        input_tokens = prompt_tokens(question.messages) * self._worst_undercount
        return self._options.cost(input_tokens, max(question.answer_tokens, self._longest_answer)) or 0

    def allows(self, cost: float) -> bool:
        cap = self._options.max_cost
        return cap is None or (self.usage.cost or 0) + self.reserved + cost <= cap

    def cap_reached(self) -> CapReached:
        return CapReached(
            f"Stopped at the spending cap of {money(self._options.max_cost or 0)}, after {self.usage}. "
            "Every answer is kept. Run the command again to spend up to that much more, or raise --max-cost."
        )
