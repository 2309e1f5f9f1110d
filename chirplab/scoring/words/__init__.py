"""The words that go with high and low scores."""
