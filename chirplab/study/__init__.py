"""A study, from logs to report: one class, its settings, and a module for each step."""
