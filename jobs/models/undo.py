"""What an undo needs: saved originals, and links as they were."""
