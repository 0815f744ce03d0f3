"""The process that `learn` starts for one retraining, so that its memory goes back afterwards."""

import logging
import os
import sys
import threading
from pathlib import Path

from slabtrace.config.plant import Plant
from slabtrace.errors import SlabtraceError
from slabtrace.storage.connection import connect, unavailable_on_error
from slabtrace.storage.file_store import FileStore

NICENESS = 10


def lower_priority(niceness: int = NICENESS) -> None:
    """Leaves the processor to the line. It must come before the numerical libraries load."""
    os.nice(niceness)
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")


def _end_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


def main(folder: str, niceness: str) -> None:
    lower_priority(int(niceness))
    threading.Thread(target=_end_with_parent, daemon=True).start()
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")

    from slabtrace_stream.learning.retraining import retrain_if_wanted

    plant = Plant(Path(folder))
    try:
        with unavailable_on_error():
            retrain_if_wanted(connect(plant.servers().redis_url), FileStore(plant.store_url()))
    except SlabtraceError as error:
        sys.exit(f"Retraining failed: {error}")


if __name__ == "__main__":
    main(*sys.argv[1:])
