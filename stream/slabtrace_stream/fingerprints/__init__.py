"""Keeps each unlabelled frame's place in line with the plant's photos.

`journal` and `chores` are light. The rest loads the index, which only the frames lane needs.
"""
