"""Who did what. Rows hold plain values, so they outlive their subjects."""
