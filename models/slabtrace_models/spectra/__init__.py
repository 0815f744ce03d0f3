"""Classifiers for reflectance spectra."""
