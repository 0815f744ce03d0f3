"""The command line, the dashboard, the embedded servers and the demo."""
