"""The REST API of adapters, connectors, catalogs and navigators."""
