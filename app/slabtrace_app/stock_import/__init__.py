"""Imports a plant's stock list and its photos as ordinary messages. See docs/import.md."""
