"""The rule behind agents' choices, as a conditional logit."""
