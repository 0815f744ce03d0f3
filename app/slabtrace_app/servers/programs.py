"""Finds Mosquitto and Redis: those on PATH, else conda-forge's builds in the user's cache."""

import logging
import os
import shutil
import subprocess
import sys
from pathlib import Path

import platformdirs
from filelock import FileLock

from slabtrace.errors import Unavailable

log = logging.getLogger(__name__)

PACKAGES = {"mosquitto": "mosquitto 2.0.*", "redis-server": "redis-server >=7,<9"}


def find_program(name: str) -> Path:
    """The path of "mosquitto" or "redis-server", which is installed first if need be."""
    if found := shutil.which(name):
        return Path(found).absolute()
    prefix = platformdirs.user_cache_path("slabtrace") / "programs-v1" / name
    prefix.parent.mkdir(parents=True, exist_ok=True)
    complete = prefix / ".complete"
    with FileLock(f"{prefix}.lock"):
        if not (complete.exists() and _find_under(prefix, name)):
            _install_in_child(name, prefix)
            complete.touch()
    if found := _find_under(prefix, name):
        return Path(found)
    raise Unavailable(f"conda-forge's package has no {name}: install it, and put it on PATH")


def _find_under(prefix: Path, name: str) -> str | None:
    return shutil.which(name, path=f"{prefix / 'bin'}{os.pathsep}{prefix / 'sbin'}")


def _install_in_child(name: str, prefix: Path) -> None:
    """A process of its own keeps the solver's threads and memory out of the server."""
    log.info("%s is not on PATH: installing conda-forge's build, once, in %s", name, prefix)
    shutil.rmtree(prefix, ignore_errors=True)
    command = [sys.executable, "-m", __name__, PACKAGES[name], str(prefix)]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        cause = done.stderr.strip().rpartition("\n\n")[2][-500:]
        raise Unavailable(
            f"{name} is not on PATH, and installing it from conda-forge failed. Install it with "
            f"the system's package manager, or connect this machine and try again. ({cause})"
        )


async def _install(package: str, prefix: str) -> None:
    from rattler import VirtualPackage, install, solve

    records = await solve(["conda-forge"], [package], virtual_packages=VirtualPackage.detect())
    await install(records, prefix, show_progress=False)


if __name__ == "__main__":
    import asyncio

    try:
        asyncio.run(_install(*sys.argv[1:]))
    except Exception as error:  # the solver's errors have no common root
        sys.exit(str(error))
    # The solver's threads can crash an interpreter that is shutting down.
    os._exit(0)
