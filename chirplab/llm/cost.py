"""What a job has spent or would spend, and the cap on it."""

from dataclasses import dataclass

from chirplab.core.wording import counted
from chirplab.llm.errors import CapReached
from chirplab.llm.options import LLMOptions
from chirplab.llm.questions import Question, Reply
from chirplab.llm.tokens import prompt_tokens


@dataclass(frozen=True)
class Usage:
    """Requests and tokens, spent or estimated. `cost` is None without prices."""

    requests: int
    input_tokens: int
    output_tokens: int
    cost: float | None

    @classmethod
    def priced(cls, options: LLMOptions, requests: int, input_tokens: int, output_tokens: int) -> "Usage":
        return cls(requests, input_tokens, output_tokens, options.cost(input_tokens, output_tokens))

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
        self._requests = self._input_tokens = self._output_tokens = 0
        self._longest_answer = 0
        self._worst_undercount = 1.0
        self.reserved = 0.0

    @property
    def usage(self) -> Usage:
        return Usage.priced(self._options, self._requests, self._input_tokens, self._output_tokens)

    def record(self, reply: Reply, estimated_input: int) -> None:
        self._requests += 1
        self._input_tokens += reply.input_tokens
        self._output_tokens += reply.output_tokens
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
