"""Sizes past which input is refused before it can exhaust the machine."""

MAX_WEEKS = 5_000
MAX_PANEL_CELLS = 250_000_000  # agents × weeks
MAX_RECORD_BYTES = 16 * 2**20
MAX_NESTING = 200
