"""The ledger's and the processes' keys in Redis.

A key that one module owns stands in that module. docs/architecture.md says what each key holds.
"""

FORMAT_VERSION = 1

EVENTS = "slabtrace:events"
LABELLED = "slabtrace:labelled"

PLANT = "slabtrace:plant"
DOSSIERS = "slabtrace:dossiers"
CONTAINERS = "slabtrace:containers"
RECEIPTS = "slabtrace:receipts"
SPELLINGS = "slabtrace:spellings"
STALE = "slabtrace:stale"
TURN = "slabtrace:turn"

MODEL_CARDS = "slabtrace:model-cards"
MODEL_FILES = "slabtrace:model-files"

REJECTED = "slabtrace:rejected"
REJECTED_ORDER = "slabtrace:rejected-order"
STRIKES = "slabtrace:strikes"

PROCESSES = "slabtrace:processes"
STATIONS = "slabtrace:stations"
LAST_HEARD = "slabtrace:last-heard"
TRIMMED = "slabtrace:trimmed"
CURSORS = "slabtrace:cursors"


def slab(id: str) -> str:
    return f"slabtrace:slab:{id}"


def index(name: str) -> str:
    """A sorted set of IDs."""
    return f"slabtrace:index:{name}"


ALL = index("all")
IN_STOCK = index("in-stock")
