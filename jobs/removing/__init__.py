"""Taking items off a target: for deletion jobs, and for what leaves a sync."""
