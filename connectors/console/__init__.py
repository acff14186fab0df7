"""The console's pages for connectors, catalogs and navigators."""
