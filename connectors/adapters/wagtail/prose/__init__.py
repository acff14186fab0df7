"""HTML and WordPress's content, turned into Wagtail's rich text or StreamField blocks."""
