"""Jobs that run by themselves: when they are due, and within which hours."""
