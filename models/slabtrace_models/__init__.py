"""Numerics and data files: spectra, vision, fingerprints, fusion and model files."""
