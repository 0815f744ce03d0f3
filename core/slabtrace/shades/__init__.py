"""Colour differences, and the search for lots of one shade."""
