"""Long-lived objects behind the routes: publishing, event notification and identification."""
