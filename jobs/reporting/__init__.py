"""Tell people and other systems how a run went, by mail and by webhook."""
