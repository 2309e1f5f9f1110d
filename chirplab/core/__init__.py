"""Results, errors, table checks and the executor."""
