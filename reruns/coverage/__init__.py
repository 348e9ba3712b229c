"""Which runs can be rerun, what blocks the rest, and which record times most deserve a look."""
