"""Writes a plant folder's network settings, credentials, certificates and access rules."""
