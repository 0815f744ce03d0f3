"""After Vangah et al. (2024): rocks by the errors of sparse representations."""
