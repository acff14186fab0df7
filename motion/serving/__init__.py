"""The long-running side of Motion: the web server, and workers under a supervisor."""
