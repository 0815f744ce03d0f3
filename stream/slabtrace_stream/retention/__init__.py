"""Deletes expired stream entries and frames."""
