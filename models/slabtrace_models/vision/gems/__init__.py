"""Chow and Reyes-Aldasoro (2022): gemstones by colour, texture and seven classifiers."""
