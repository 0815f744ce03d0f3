"""`slabtrace import` beside the same messages from a plain MQTT client, on a made-up list.

    python benchmarks/stock_import.py [--quick]

Each side has a new plant with no model, and is timed until the plant has acked everything.
"""

import argparse
import json
import tempfile
import time
from pathlib import Path
from random import Random

from slabtrace import Client
from slabtrace.config.plant import Plant
from slabtrace.mqtt import codec, topics
from slabtrace.stock import Stock
from slabtrace_app.servers.running import ANY_PORTS, run_plant
from slabtrace_app.servers.setup.stations import add_station
from slabtrace_app.stock_import.importer import PlannedImport, frame_for
from slabtrace_app.stock_import.reading import ListOptions, read_sheets
from slabtrace_edge.simulator import instruments
from slabtrace_edge.simulator.stone import Block
from slabtrace_edge.simulator.varieties import NAMES
from tests.support.mqtt import Peer
from tests.support.plant import slabtrace

HEADER = "Block,Slab,Variety,Length (cm),Width (cm),Thickness (cm),Finish,Bundle,Location,Grade"


def write_list(folder, rows, photos):
    """Gives the list's area in m²."""
    random, lines, area_m2 = Random(18), [HEADER], 0
    (folder / "photos").mkdir()
    for row in range(rows):
        block, slab, variety = f"B-{row // 50}", row % 50 + 1, NAMES[row // 50 % len(NAMES)]
        length, width = random.randint(240, 330), random.randint(140, 200)
        area_m2 += length * width / 10_000
        place = f"BD-{row // 10},Yard {row // 400},{random.choice('ABC')}"
        lines.append(f"{block},{block}/{slab:02},{variety},{length},{width},2,polished,{place}")
        if row % (rows // photos) == 0:
            jpeg = instruments.photo(Block(variety, block).slab(slab)).jpeg
            (folder / "photos" / f"{block}_{slab:02}.jpg").write_bytes(jpeg)
    (folder / "stock.csv").write_text("\n".join(lines))
    return area_m2


def by_command(plant, client, folder):
    start = time.perf_counter()
    slabtrace(
        "--plant", plant.folder, "import", folder / "stock.csv", "--photos", folder / "photos"
    )
    return time.perf_counter() - start


def by_mqtt(plant, client, folder):
    """The messages are made and encoded before the clock starts."""
    options, names = ListOptions(), [path.name for path in (folder / "photos").iterdir()]
    sheets = read_sheets((folder / "stock.csv").read_bytes(), options)
    planned = PlannedImport(client, sheets, options, names, "benchmark")
    id_, messages = planned.begin("stock.csv")
    packets = [(message.kind, codec.encode(message), None) for message in messages]
    for photo in planned.summary.photos:
        image = (folder / "photos" / photo.file).read_bytes()
        frame = frame_for(client, id_, photo.slab, image, None)
        packets.append(("frame", image, dict(codec.frame_properties(frame))))
    with Peer(add_station(plant, "erp").broker, topics.ack_topic("erp")) as peer:
        start, acked = time.perf_counter(), 0
        for kind, payload, fields in packets:
            peer.publish(topics.station_topic("erp", kind), payload, fields=fields, wait=False)
        while acked < len(packets):
            acked += len(json.loads(peer.receive().payload)["stored"])
        return time.perf_counter() - start


def compare(rows, photos):
    with tempfile.TemporaryDirectory() as scratch:
        folder, seconds = Path(scratch), []
        area_m2 = write_list(folder, rows, photos)
        for way in (by_command, by_mqtt):
            plant = Plant(folder / way.__name__)
            with run_plant(plant, ANY_PORTS), Client.for_plant(plant.folder) as client:
                seconds.append(way(plant, client, folder))
                amount = Stock(client).amount()
                assert (amount.pieces, round(amount.area_m2 - area_m2, 2)) == (rows, 0), amount
        print(
            f"{rows:,} rows and {photos} photos: {seconds[0]:.1f} s against {seconds[1]:.1f} s "
            f"over MQTT, {seconds[0] / seconds[1]:.2f}x; the totals equal the list's"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", help="not used: the list is made up")
    parser.add_argument("--quick", action="store_true")
    compare(800, 20)
    if not parser.parse_args().quick:
        compare(8000, 200)
