"""Personas, and the networks that LLM agents or rules build."""
