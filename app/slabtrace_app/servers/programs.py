"""Finds Mosquitto and Redis: those on PATH, else conda-forge's builds in the user's cache."""

import logging
import os
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

import platformdirs
from filelock import FileLock

from slabtrace.errors import Unavailable

log = logging.getLogger(__name__)

PACKAGES = {"mosquitto": "mosquitto 2.0.*", "redis-server": "redis-server >=7,<9"}
# Package managers put servers here, and an ordinary user's PATH often lacks them.
SYSTEM_FOLDERS = ("/opt/homebrew/sbin", "/usr/local/sbin", "/usr/sbin")
_BREW_FORMULAS = {"mosquitto": "mosquitto", "redis-server": "redis"}

Objection = Callable[[Path], str | None]
"""Says why a program will not do, or gives None."""


def find_program(name: str, objection: Objection = lambda _path: None) -> Path:
    """The path of "mosquitto" or "redis-server", which is installed first if need be."""
    refusal = f"{name} is not on PATH"
    if found := shutil.which(name):
        if (reason := objection(Path(found))) is None:
            return Path(found).absolute()
        refusal = f"{found} {reason}"
        log.warning("%s, so another one is used", refusal)
    prefix = platformdirs.user_cache_path("slabtrace") / "programs-v1" / name
    prefix.parent.mkdir(parents=True, exist_ok=True)
    complete = prefix / ".complete"
    with FileLock(f"{prefix}.lock"):
        cached = _find_under(prefix, name) if complete.exists() else None
        for found in (cached, shutil.which(name, path=os.pathsep.join(SYSTEM_FOLDERS))):
            if found and objection(Path(found)) is None:
                return Path(found)
        if cached:  # other plants may be running it, so the newest build goes beside it
            prefix = prefix.with_name(f"{name}-newer")
            found = _find_under(prefix, name) if (prefix / complete.name).exists() else None
            if found and objection(Path(found)) is None:
                return Path(found)
        if failure := _install_in_child(name, prefix):
            raise Unavailable(
                f"{refusal}, and installing it from conda-forge failed. {_remedy(name)} ({failure})"
            )
        (prefix / complete.name).touch()
    found = _find_under(prefix, name)
    if reason := objection(Path(found)) if found else "lacks it":
        raise Unavailable(f"{refusal}, and conda-forge's build {reason}. {_remedy(name)}")
    return Path(str(found))


def version_text(program: Path, option: str) -> str:
    """What the program prints for `option`, or nothing if it does not run."""
    try:
        done = subprocess.run([program, option], capture_output=True, timeout=30)
    except (OSError, subprocess.TimeoutExpired):
        return ""
    return done.stdout.decode(errors="replace")


def _remedy(name: str) -> str:
    if sys.platform == "darwin":  # conda-forge has no Mosquitto for macOS
        return f"Run `brew install {_BREW_FORMULAS.get(name, name)}`, and try again."
    return (
        "Install a current one with the system's package manager, "
        "or connect this machine and try again."
    )


def _find_under(prefix: Path, name: str) -> str | None:
    return shutil.which(name, path=f"{prefix / 'bin'}{os.pathsep}{prefix / 'sbin'}")


def _install_in_child(name: str, prefix: Path) -> str | None:
    """Gives the cause of a failure. A child keeps the solver's threads and memory out of here."""
    log.info("Installing conda-forge's build of %s, once, in %s", name, prefix)
    shutil.rmtree(prefix, ignore_errors=True)
    command = [sys.executable, "-m", __name__, PACKAGES[name], str(prefix)]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode == 0:
        return None
    return done.stderr.strip().rpartition("\n\n")[2][-500:] or f"status {done.returncode}"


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
