"""Learning a trait from labelled texts."""
