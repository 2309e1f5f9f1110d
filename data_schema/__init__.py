"""The input and output tables, machine-readable."""
