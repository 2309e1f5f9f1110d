"""Token counts without the model's tokenizer."""

from chirplab.llm.questions import Messages

TOKENS_AROUND_A_MESSAGE = 4
SMALLEST_CONTEXT = 256  # a smaller count is a server that does not really count


def estimate_tokens(text: str) -> int:
    """Return the usual rule of thumb: a token for every four bytes."""
    return -(-len(text.encode(errors="replace")) // 4)


def prompt_tokens(messages: Messages) -> int:
    """Estimate the input tokens of a request."""
    return sum(estimate_tokens(message["content"]) + TOKENS_AROUND_A_MESSAGE for message in messages)
