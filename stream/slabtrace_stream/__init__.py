"""The plant server: pipeline, ledger, runners and learning."""
