"""Java servers for the tests, whose jars Maven fetches once into the user's cache."""

import hashlib
import shutil
import subprocess
from pathlib import Path

import platformdirs
from filelock import FileLock

_QUICK_JVM = ["-Xmx384m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData"]


def missing_tools():
    """Why a Java server cannot run here, or None."""
    missing = [tool for tool in ("java", "mvn") if not shutil.which(tool)]
    return f"Kafka and HiveMQ need {' and '.join(missing)} on PATH" if missing else None


def jars(server):
    """The folder of the jars that `SERVER.pom.xml` lists."""
    pom = Path(__file__).with_name(f"{server}.pom.xml")
    version = hashlib.sha256(pom.read_bytes()).hexdigest()[:12]
    folder = platformdirs.user_cache_path("slabtrace") / f"{server}-{version}"
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"):
        if not (folder / ".complete").exists():
            goal = ["dependency:copy-dependencies", f"-DoutputDirectory={folder}"]
            run(["mvn", "--batch-mode", "--quiet", "--file", pom, *goal])
            (folder / ".complete").touch()
    return folder


def java_command(server, *arguments):
    return ["java", *_QUICK_JVM, "-cp", f"{jars(server)}/*", *map(str, arguments)]


def run(command):
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
