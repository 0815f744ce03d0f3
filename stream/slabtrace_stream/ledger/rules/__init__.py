"""The pure rules from which records follow."""
