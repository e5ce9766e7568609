"""The commands as functions on arrays. docs/python.md describes them."""
