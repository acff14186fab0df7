"""Making and checking rule sets, mapping lists and object types, for console, API and commands."""
