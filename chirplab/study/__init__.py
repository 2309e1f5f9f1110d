"""What users run: studies, the demo and generation experiments."""
