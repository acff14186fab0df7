"""Users' scripts, run in a process of their own. No ORM here."""
