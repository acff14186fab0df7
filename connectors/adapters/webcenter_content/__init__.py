"""Oracle WebCenter Content as a source."""
