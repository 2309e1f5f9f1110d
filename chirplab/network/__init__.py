"""Weekly networks, score panels and null networks, as arrays."""
