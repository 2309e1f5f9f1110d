"""Sets of scores, of one study or several, side by side."""
