"""Taking an execution back, from what was saved before it changed anything."""
