"""What all of the REST API shares, and its audit trail and users."""
