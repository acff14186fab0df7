"""What a moved website leaves to do: the links that are not resolved, and the redirects."""
