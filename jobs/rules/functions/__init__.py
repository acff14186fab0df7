"""The functions that come with Motion, a module for each group of the reference."""
