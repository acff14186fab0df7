"""A site of any size, for the `pages` benchmark and the test that guards it."""

# Ends the name of an answer that reads every item, and that follows a page or comes on request.
WHOLE = r" in full "
