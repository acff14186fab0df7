"""References inside bodies. A mention is a URL or an id in a text; it may name an item."""
