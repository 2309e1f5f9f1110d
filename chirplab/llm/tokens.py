"""Token counts without the model's tokenizer, and the signs that a server cut a prompt."""

import math

from chirplab.llm.questions import Messages, Question

TOKENS_AROUND_A_MESSAGE = 4
SMALLEST_CONTEXT = 256  # a smaller count is a server that does not really count
NEAR = 0.05
USUAL_CONTEXTS = [2**power for power in range(11, 21)]


def estimate_tokens(text: str) -> int:
    """Return the usual rule of thumb: a token for every four bytes."""
    return -(-len(text.encode(errors="replace")) // 4)


def prompt_tokens(messages: Messages) -> int:
    """Estimate the input tokens of a request."""
    return sum(estimate_tokens(message["content"]) + TOKENS_AROUND_A_MESSAGE for message in messages)


def fewest_tokens(messages: Messages) -> float:
    """Return a count that no tokenizer should go below: about one for each word."""
    text = " ".join(message["content"] for message in messages)
    unspaced_script = (len(text) - len(text.encode("ascii", "ignore"))) / 5
    return max(0.9 * min(len(text.split()), len(text) / 4), unspaced_script)


class Truncation:
    """Recognises a prompt that the server cut to its context size without saying so, as Ollama does."""

    def __init__(self) -> None:
        self._context = 0
        self._smallest = math.inf
        self._largest = 0  # the context holds at least this much

    @property
    def counts_vary(self) -> bool:
        """Whether the server has shown that it counts, where some report one number for every prompt."""
        return self._smallest < self._largest

    def observe(self, counted: int) -> None:
        """Remember the server's count of a prompt; 0 stands for none."""
        if counted:
            self._smallest, self._largest = min(self._smallest, counted), max(self._largest, counted)

    def suspected(self, question: Question, counted: int) -> bool:
        """Say whether an observed count is impossibly low, or sits at a context size."""
        if counted < SMALLEST_CONTEXT:
            return False
        if counted < fewest_tokens(question.messages):
            self.note(counted)
            return True
        # A whole prompt can have a suspect count by chance, which is harmless only if it can be divided.
        if not question.divisible or counted < (1 - NEAR) * self._largest:
            return False
        estimated = prompt_tokens(question.messages)
        at_known_context = abs(counted - self._context) <= NEAR * self._context
        if at_known_context or any(-2 <= counted - context <= 4 for context in USUAL_CONTEXTS):
            return estimated > counted / 2
        return (counted % 500 == 0 or counted % 512 == 0) and estimated > counted

    def note(self, counted: int) -> None:
        """Remember the count at which a prompt was cut."""
        if counted >= SMALLEST_CONTEXT:
            self._context = counted
