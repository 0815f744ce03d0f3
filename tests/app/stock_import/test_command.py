import json

from slabtrace import Client
from tests.support import stones
from tests.support.plant import slabtrace

LIST = """Block;Slab;Variety;Length;Width;Thickness
B-1;1;Rosa Beta;3000;2000;20
B-1;2;Rosa Beta;wide;2000;20
"""


def test_a_list_and_its_photos_go_in_once_and_are_taken_back(running_plant, tmp_path):
    def run(*arguments):
        return slabtrace("--plant", running_plant.plant.folder, "--json", *arguments, status=None)

    (tmp_path / "stock.csv").write_text(LIST)
    (photos := tmp_path / "photos").mkdir()
    (photos / "b-1_01.jpg").write_bytes(stones.shoot(stones.stone(1)))
    (photos / "B-1_1 (2).jpg").write_bytes(b"cut short")
    command = "import", tmp_path / "stock.csv", "--photos", photos

    asked = run(*command)
    assert (asked.returncode, asked.stdout) == (2, "")
    assert "no unit is given" in asked.stderr

    with Client(running_plant.redis_url) as client:
        assert json.loads(run(*command, "--unit", "mm", "--dry-run").stdout)["new"] == 1
        assert list(client.records()) == []

        done = run(*command, "--unit", "mm")
        assert done.returncode == 2
        assert "row 3 is left out" in done.stderr
        assert "B-1_1 (2).jpg is left out" in done.stderr
        assert json.loads(run(*command, "--unit", "mm").stdout)["id"] is None
        slab = client.record("B-1/1")
        assert (slab.parent, slab.area_m2, slab.frames) == ("B-1", 6, 1)

        assert (
            run("imports", "undo", json.loads(run("imports", "list").stdout)["id"]).returncode == 0
        )
        assert client.record("B-1/1").void
