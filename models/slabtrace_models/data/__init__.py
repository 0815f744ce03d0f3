"""Samples, images, arrays, colorimetry and cross-validation folds."""
