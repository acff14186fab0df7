"""The REST API of jobs, executions and their items."""
