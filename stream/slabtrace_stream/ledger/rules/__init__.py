"""The rules from which records follow: status, inheritance, lineage, place and containers."""
