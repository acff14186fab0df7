"""Commented project files to start from. Each YAML file in this folder is one."""
