"""Trained models, their file format, and the fusion of scores into verdicts."""
