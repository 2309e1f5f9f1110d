"""How far the estimates can be trusted: under other choices, and against planted effects."""
