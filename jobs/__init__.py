"""What to move, and the moving."""
