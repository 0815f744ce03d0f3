"""The operator's interface: scan commands, terminal output and self-checks."""
