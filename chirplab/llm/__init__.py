"""The one LLM client: retries, journal, batches and cost."""
