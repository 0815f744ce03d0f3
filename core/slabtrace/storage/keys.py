"""Every Redis key. docs/architecture.md says what each holds."""

FORMAT_VERSION = 2


def slab(id: str) -> str:
    return f"slabtrace:slab:{id}"


def index(name: str) -> str:
    """A secondary index. `storage.indexes` names those that are kept for each variety or place."""
    return f"slabtrace:index:{name}"


def sign_in(kind: str, digest: str) -> str:
    """A session, a sign-in link or a count of failed attempts, by the hash of its secret."""
    return f"slabtrace:{kind}:{digest}"


def shipments(container: str) -> str:
    """The names of the loads that left in a container, by time."""
    return index(f"shipments:{container}")


def photographed(station: str) -> str:
    """The slabs that one fixed camera has photographed."""
    return index(f"photographed:{station}")


def clock_anchors(station: str, direction: str) -> str:
    return f"slabtrace:clock:{direction}:{station}"


def rejected_from(station: str) -> str:
    return f"slabtrace:rejected-order:{station}"


# Streams
EVENTS = "slabtrace:events"
LABELLED = "slabtrace:labelled"
TRIMMED = "slabtrace:trimmed"
CURSORS = "slabtrace:cursors"

# The ledger
PLANT = "slabtrace:plant"
DOSSIERS = "slabtrace:dossiers"
CONTAINERS = "slabtrace:containers"
ORDERS = "slabtrace:orders"
LOADS = "slabtrace:loads"
LOCATIONS = "slabtrace:locations"
PAGES = "slabtrace:pages"
SIMILAR_IDS = "slabtrace:similar-ids"
RECEIPTS = "slabtrace:receipts"
SPELLINGS = "slabtrace:spellings"
STALE = "slabtrace:stale"
COMMIT_LOCK = "slabtrace:turn"
PENDING_SLABS = "slabtrace:pending:slabs"
PENDING_CONTAINERS = "slabtrace:pending:containers"
PENDING_ORDERS = "slabtrace:pending:orders"
MIGRATION_FACTS = "slabtrace:migration:facts"
MIGRATION_RECORDS = "slabtrace:migration:records"
IMPORTS = "slabtrace:imports"

# Indexes
ALL = index("all")
IN_STOCK = index("in-stock")
CONTAINER_IDS = index("containers")
ORDER_IDS = index("orders")
STAGES = index("stages")
SLAB_ALERTS = index("slab-alerts")
CRATE_ALERTS = index("crate-alerts")
REVIEW = index("review")
AREAS = index("areas")
MOVED = index("moved")

# Models and learning
MODEL_CARDS = "slabtrace:model-cards"
MODEL_FILES = "slabtrace:model-files"
MODEL_ORIGINS = "slabtrace:model-notes"
ONCE_LIVE = "slabtrace:once-live"
LEARNING = "slabtrace:learning"
DRIFTS = "slabtrace:drifts"
TRAINER_LEASE = "slabtrace:trainer"
LABEL_CHANGES = "slabtrace:taught"

# Fingerprints
ENROLMENTS = "slabtrace:prints"
SEARCH_TASKS = "slabtrace:print-chores"
SEARCH_LEASE = b"slabtrace:print-lease:"

# Dead letters
REJECTED = "slabtrace:rejected"
REJECTED_ORDER = "slabtrace:rejected-order"
CRASH_COUNTS = "slabtrace:strikes"

# Processes and stations
PROCESSES = "slabtrace:processes"
STATIONS = "slabtrace:stations"
LAST_HEARD = "slabtrace:last-heard"
STATUS_HEARD = "slabtrace:status-heard"
BROKER_STARTED = "slabtrace:broker-started"
MESSAGE_AGES = "slabtrace:message-ages"
MQTT_SESSIONS = "slabtrace:sessions"
KAFKA_PREFIX = "slabtrace:kafka-prefix"
STORE_MARKER = "slabtrace:store-mark"

# Accounts
USERS = "slabtrace:users"
TOKENS = "slabtrace:tokens"
