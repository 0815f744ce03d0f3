"""Varieties from images: the default method, and those of the gemstone and rock papers."""
