"""Project files: the whole configuration as YAML."""
