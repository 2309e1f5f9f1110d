"""chirplab beside its peers; run with `python -m benchmarks`."""
