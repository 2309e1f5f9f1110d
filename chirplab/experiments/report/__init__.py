"""An experiment's report."""
