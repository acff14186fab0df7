"""What all console pages are built from, and the audit trail's own."""
