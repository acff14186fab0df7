"""What people settle by hand in an execution: edits, exclusions, duplicates and resets."""
