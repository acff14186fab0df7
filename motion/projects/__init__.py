"""Project files: connectors and jobs as YAML."""
