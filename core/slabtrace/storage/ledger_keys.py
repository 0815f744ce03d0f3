"""The Redis keys that only the ledger and the Client use."""

from slabtrace.storage.keys import index

ORDERS = "slabtrace:orders"
LOCATIONS = "slabtrace:locations"
ORDER_IDS = index("orders")
