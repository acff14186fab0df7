"""The protocol between an engine and a connector that `motion connector` serves, and its server."""
