"""OpenText Content Server, over REST. docs/adapters/opentext.md is the manual."""
