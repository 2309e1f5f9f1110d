"""Answers through a provider's Batch API."""
