"""The tergm model."""
