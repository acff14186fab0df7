"""A site of any size, for the `pages` benchmark and the test that guards it."""

# These pages work out an answer from every item or link, as docs/performance.md says.
WHOLE = r"v1/connectors/N/catalog/|catalog/ summary|/tree/|/values/ |job/N/(reset|forget)/|/undo/"
