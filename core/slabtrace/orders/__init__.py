"""Orders: picking a lot of one shade, an order's progress, and recalls."""

from slabtrace.orders.order_progress import OrderProgress, progress
from slabtrace.orders.picking import Lot, NotEnoughStock, pick
from slabtrace.orders.recalls import Recall, recall

__all__ = ["Lot", "NotEnoughStock", "OrderProgress", "Recall", "pick", "progress", "recall"]
