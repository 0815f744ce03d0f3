"""Keeps each unlabelled frame's place up to date with the plant's photos.

`journal` and `tasks` are light. The rest opens the index, which only the frames lane needs.
"""
