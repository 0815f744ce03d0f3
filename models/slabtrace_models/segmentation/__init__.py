"""Finds each piece of stone in a photo, sets it square, and measures it."""
