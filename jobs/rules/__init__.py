"""Rules: their language and functions, and what a rule set makes of an item. No ORM here."""
