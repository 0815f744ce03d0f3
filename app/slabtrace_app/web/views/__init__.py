"""View models: the data that pages and API routes show, computed from the records."""
