"""What document systems share, so that any of them can feed any other without rules."""
