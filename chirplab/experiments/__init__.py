"""Experiments in which LLM agents or rules build networks."""
