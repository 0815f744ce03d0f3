"""What a plant does on one machine, it does on Faust."""

import re

from tests.stream.learning.test_swap import swap_and_roll_back_under_traffic
from tests.support.cluster import Rig
from tests.support.demo import finished_demo
from tests.support.line import model_file
from tests.support.waiting import wait_for


def test_the_whole_demo(kafka, tmp_path):
    with finished_demo(tmp_path / "demo", slabs=0, kafka_url=kafka.url) as demo:
        told = []
        demo.run(8, 0, told.append)
        summary = demo.summary(total := demo.tally())
        assert (summary["runner"], summary["rejected"]) == ("faust", 0)
        assert (total.pieces.wrong, total.in_place) == (0, total.pieces.count)
        assert total.pieces.right > total.pieces.count / 2
        # A slab's story waits for the searches, though the acks come before them.
        traced = sum(map(int, re.findall(r"(\d+) traced back", "".join(told))))
        assert traced > total.unmarked.right / 2 > 0

        def recorded():
            heartbeats = demo.client.health().processes
            return sum(p.messages for p in heartbeats if p.roles[0].startswith("worker-"))

        wait_for(lambda: recorded() >= summary["messages"], "the workers to count every message")


def test_a_swap_of_model_and_a_rollback(kafka, tmp_path):
    with Rig(tmp_path / "plant", kafka.url, model_file()) as rig:
        rig.start("bridge", "bridge")
        rig.start("worker", "worker")
        wait_for(lambda: rig.client.health().ready, "the cluster", timeout_s=200)
        swap_and_roll_back_under_traffic(rig)
