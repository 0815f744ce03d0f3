"""Readers for the export formats of instrument makers and of the colour industry."""
