"""The scoring step."""
