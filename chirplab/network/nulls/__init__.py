"""Null networks: the observed one, rewired at random under constraints."""
