"""Where logs and saved originals are kept, so that every machine reaches them."""
