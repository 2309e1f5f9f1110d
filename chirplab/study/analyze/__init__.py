"""The analysis step."""
