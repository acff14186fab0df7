"""After `motion restore`: the target may hold the work of executions that the backup lacks."""
