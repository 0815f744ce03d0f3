"""Fits and calibrates a model from labelled examples."""
