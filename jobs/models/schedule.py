"""Where schedules and reports stand."""
