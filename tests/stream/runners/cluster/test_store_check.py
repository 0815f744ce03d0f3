import shutil

import pytest

from slabtrace.errors import BadInput
from slabtrace.storage import keys
from slabtrace.storage.connection import connect
from slabtrace.storage.file_store import FileStore
from slabtrace_stream.runners.cluster.store_check import require_plants_store
from tests.support.plant import bare_servers, slabtrace


def test_a_store_may_move_with_its_files_and_be_given_up_on_purpose(redis_url, tmp_path):
    redis = connect(redis_url)
    first, moved, empty = (FileStore(str(tmp_path / name)) for name in ("first", "moved", "empty"))
    require_plants_store(redis, first)
    shutil.copytree(tmp_path / "first", tmp_path / "moved")
    require_plants_store(redis, moved)
    with pytest.raises(BadInput, match=keys.STORE_MARKER):
        require_plants_store(redis, empty)
    redis.delete(keys.STORE_MARKER)
    require_plants_store(redis, empty)


def test_a_further_machine_with_a_store_of_its_own_takes_no_message(kafka, tmp_path):
    further = tmp_path / "further"
    further.mkdir()
    with bare_servers(tmp_path / "plant", kafka_url=kafka.url) as plant:
        require_plants_store(connect(plant.servers().redis_url), FileStore(plant.store_url()))
        shutil.copy(plant.servers_file, further)
        for command in ("bridge", "worker"):
            assert "store_url" in slabtrace("--plant", further, command, status=2).stderr
