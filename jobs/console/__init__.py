"""The console's pages for jobs, executions and job items."""
