"""Who is tied to whom, by group or by a numeric attribute."""
