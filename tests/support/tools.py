"""Programs that only the tests need, from PATH or conda-forge, as the product gets its servers."""

from unittest.mock import patch

from slabtrace_app.servers import programs

_PACKAGES = {
    "weed": "seaweedfs >=4",
    "docker-compose": "docker-compose >=2.24",
}


def tool(name):
    with patch.dict(programs.PACKAGES, _PACKAGES):
        return str(programs.find_program(name))
