"""Scoring a method on specimens that it has not seen, and the report of how it fared."""
