"""Estimators that work reply by reply: accommodation and reply choice."""
