"""A real S3 server for tests: SeaweedFS on loopback."""

import json
import subprocess
from contextlib import suppress
from pathlib import Path

import s3fs

from slabtrace_app.servers.setup.network import LOOPBACK, free_port, is_listening
from tests.support.tools import tool
from tests.support.waiting import wait_for

BUCKET = "stone"


class S3Server:
    """A context manager. With `environment` set, `s3://stone/...` is a bucket on it."""

    def __init__(self, folder):
        self._folder = folder
        self._ports = {}
        for part in ("master", "volume", "filer", "s3"):
            for flag in (f"-{part}.port", f"-{part}.port.grpc"):
                self._ports[flag] = free_port(avoid=self._ports.values())
        self.environment = {
            "AWS_ENDPOINT_URL": f"http://{LOOPBACK}:{self._ports['-s3.port']}",
            "AWS_ACCESS_KEY_ID": "plant",
            "AWS_SECRET_ACCESS_KEY": "for-tests-only",
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
        }

    def __enter__(self):
        key = self.environment["AWS_ACCESS_KEY_ID"]
        secret = self.environment["AWS_SECRET_ACCESS_KEY"]
        rights = {
            key: ["Admin", "Read", "Write", "List"],
            "no-read": ["Write", "List"],
            "no-write": ["Read", "List"],
            "no-list": ["Read", "Write"],
        }
        users = [
            {
                "name": name,
                "credentials": [{"accessKey": name, "secretKey": secret}],
                "actions": may,
            }
            for name, may in rights.items()
        ]
        (self._folder / "s3.json").write_text(json.dumps({"identities": users}))
        command = [
            *(tool("weed"), "server", "-dir=.", f"-ip={LOOPBACK}", "-master.telemetry=false"),
            *("-s3", "-s3.config=s3.json", "-s3.port.iceberg=0", "-master.raftHashicorp"),
            *("-filer.localSocket=filer.sock", "-s3.localSocket=s3.sock"),
            *("-volume.max=20", "-volume.minFreeSpace=10MiB", "-master.volumeSizeLimitMB=64"),
            *(f"{flag}={port}" for flag, port in self._ports.items()),
        ]
        with (self._folder / "s3.log").open("ab") as log:
            self._process = subprocess.Popen(command, cwd=self._folder, stdout=log, stderr=log)
        try:
            wait_for(self._listens, "the S3 server")
            url = self.environment["AWS_ENDPOINT_URL"]
            self._files = s3fs.S3FileSystem(key=key, secret=secret, endpoint_url=url)
            wait_for(self._takes_files, "the S3 server to take files")
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_error):
        self._process.kill()
        self._process.wait()
        for port in self._ports.values():
            for socket_file in Path("/tmp").glob(f"seaweedfs-*-grpc-{port}.sock"):
                socket_file.unlink()

    def _listens(self):
        assert self._process.poll() is None, (self._folder / "s3.log").read_text()
        return is_listening(LOOPBACK, self._ports["-s3.port"])

    def _takes_files(self):
        with suppress(OSError):
            self._files.mkdirs(BUCKET, exist_ok=True)
            self._files.pipe_file(f"{BUCKET}/ready", b"yes")
            return True
