"""The pages of rule sets, mapping lists and object types."""
