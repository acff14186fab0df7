"""What runs in a script's own process. It loads Django and lxml only when a script needs them."""
