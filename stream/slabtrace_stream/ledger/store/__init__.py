"""The ledger's tables and indexes in Redis, and the transactions that change them."""
