"""The plant folder: settings, credentials, the servers' files and the file store."""

from dataclasses import dataclass
from pathlib import Path

import msgspec

from slabtrace.config.settings import Servers, Settings, read_toml
from slabtrace.errors import Unavailable


@dataclass(frozen=True)
class Plant:
    folder: Path

    @property
    def settings_file(self) -> Path:
        return self.folder / "plant.toml"

    @property
    def servers_file(self) -> Path:
        return self.folder / "servers.json"

    @property
    def stages_file(self) -> Path:
        """A JSON object that gives each station's stage."""
        return self.folder / "stages.json"

    @property
    def cache_folder(self) -> Path:
        """For what can be worked out again, and so needs no backup."""
        return self.folder / "cache"

    def settings(self) -> Settings:
        exists = self.settings_file.exists()
        return read_toml(self.settings_file, Settings) if exists else Settings()

    def servers(self) -> Servers:
        try:
            return msgspec.json.decode(self.servers_file.read_bytes(), type=Servers)
        except FileNotFoundError:
            raise Unavailable(
                f"no plant has run in {self.folder}: start one with `slabtrace up`, "
                "or name its folder with --plant"
            ) from None

    def stages(self) -> dict[str, str]:
        if not self.stages_file.exists():
            return {}
        return msgspec.json.decode(self.stages_file.read_bytes(), type=dict[str, str])

    def store_url(self) -> str:
        return self.settings().store_url or str(self.folder.resolve() / "store")
