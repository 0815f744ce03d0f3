"""The plant folder, its settings files and the variety catalogue."""
