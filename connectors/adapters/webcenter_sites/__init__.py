"""Oracle WebCenter Sites as a target."""
