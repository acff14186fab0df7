"""Jobs that start one another, and what a run takes over from the one before."""
