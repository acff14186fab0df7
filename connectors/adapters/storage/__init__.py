"""What the adapters for network storage share. Each adds a `Backend` and its settings."""
