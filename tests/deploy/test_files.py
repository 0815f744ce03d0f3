"""The files in deploy/ name only commands and metrics that exist."""

import re
import shlex
from datetime import UTC, datetime

import pytest
from prometheus_client.parser import text_string_to_metric_families
from typer.main import get_command

from slabtrace.health import Health, Heartbeat, StationHealth
from slabtrace.messages import Status
from slabtrace_app.cli import app
from slabtrace_app.servers.setup.network import free_port
from slabtrace_stream.operations.metrics import plant_metrics
from tests.deploy.compose import ROOT, services
from tests.support.plant import slabtrace

UNITS = sorted((ROOT / "deploy/systemd").glob("*.service"))


def parse(words):
    """Raises on a command, option or value that the command line would refuse."""
    command = get_command(app)
    while hasattr(command, "commands"):
        command = command.commands[words.pop(0)]
    return command.make_context("slabtrace", words).params


@pytest.mark.parametrize("unit", UNITS, ids=lambda unit: unit.name)
def test_a_unit_runs_a_real_command_and_not_as_root(unit):
    lines = re.findall(r"^(\w+)=(.*)$", unit.read_text(), re.MULTILINE)
    settings = dict(lines)
    assert (settings["User"], settings["Restart"]) == ("slabtrace", "always")
    assert parse(shlex.split(settings["ExecStart"].replace("%i", "frames"))[1:])


def test_the_demo_service_listens_where_its_port_is_published():
    demo = services("demo")["demo"]
    options = parse(demo["command"])
    assert (options["listen"], options["http_port"]) == ("0.0.0.0", demo["ports"][0]["target"])


def test_the_health_check_names_the_port_at_which_no_job_answers(monkeypatch):
    monkeypatch.setenv("SLABTRACE_METRICS_PORT", port := str(free_port()))
    assert f"SLABTRACE_METRICS_PORT, {port}" in slabtrace("probe", status=1).stderr


def test_the_alert_rules_name_real_metrics():
    station = StationHealth(
        name="saw", status=Status(), last_heard=datetime.now(UTC), backlog=0, message_age_s=0
    )
    health = Health(processes=[Heartbeat(name="relay", roles=["relay"])], stations=[station])
    families = text_string_to_metric_families(plant_metrics(health).decode())
    served = {sample.name for family in families for sample in family.samples}
    named = set(re.findall(r"slabtrace_\w+", (ROOT / "deploy/alerts.yml").read_text()))
    assert set() < named <= served


def test_the_image_is_built_from_every_package_and_from_no_plant():
    lines = (ROOT / ".dockerignore").read_text().splitlines()
    markers = ROOT.glob("*/slabtrace*/__init__.py")
    packages = {f"!{marker.parent.relative_to(ROOT)}" for marker in markers}
    assert lines[1] == "*"
    assert set() < packages <= set(lines)
