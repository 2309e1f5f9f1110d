"""Personas, LLM-built networks and the simulator."""
