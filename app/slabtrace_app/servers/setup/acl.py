"""Who may log in to the broker, and which topics each may use."""

import base64
import hashlib
import secrets
from collections.abc import Iterator

from slabtrace.mqtt import topics
from slabtrace_app.servers.setup.state import OFFICE, State

_ANY = topics.station_topic("+", "+")
_FRAMES = topics.station_topic("+", "frame")
_STATUSES = topics.station_topic("+", "status")
_ACKS = topics.ack_topic("+")

_ROLE_RULES = {
    # Frames stay off the connection that carries spectra and moves, so they hold up neither.
    "readings": [f"deny {_FRAMES}", f"read {_ANY}", f"write {_ACKS}"],
    "frames": [f"read {_FRAMES}", f"write {_ACKS}"],
    "relay": [
        f"read {_STATUSES}",
        *(f"write {topic}" for topic in (topics.EVENTS, topics.CLOCK)),
        *(f"write {topic}" for topic in (topics.verdicts_topic("+"), topics.containers_topic("+"))),
    ],
    "events": [f"read {topics.EVENTS}"],
    "admin": [f"write {_STATUSES}"],
}

# Passwords are 160 random bits, so stretching adds nothing. This is Mosquitto's own default.
_ITERATIONS = 101


def username(role: str) -> str:
    """No station's name starts with an underscore."""
    return role if role == OFFICE else f"_{role}"


def password_file(state: State) -> str:
    logins = {username(role): password for role, password in state.roles.items()} | state.stations
    return "".join(f"{name}:{_hash(password)}\n" for name, password in logins.items())


def rules_file(state: State) -> str:
    """Each user is spelt out: a pattern would also let the read-only login act as a station."""
    users = {username(role): rules for role, rules in _ROLE_RULES.items()}
    users |= {name: list(_station_rules(name)) for name in (OFFICE, *state.stations)}
    return "\n".join(
        f"user {name}\n" + "".join(f"topic {rule}\n" for rule in rules)
        for name, rules in users.items()
    )


def _station_rules(name: str) -> Iterator[str]:
    # Any kind, so that a misspelt one gets our rejection instead of the broker's silence.
    yield f"write {topics.station_topic(name, '+')}"
    yield f"read {topics.ack_topic(name)}"
    yield f"read {topics.station_topic(name, 'status')}"
    yield f"read {topics.verdicts_topic(name)}"
    yield f"read {topics.containers_topic(name)}"
    yield f"read {topics.CLOCK}"


def _hash(password: str) -> str:
    salt = secrets.token_bytes(12)
    digest = hashlib.pbkdf2_hmac("sha512", password.encode(), salt, _ITERATIONS)
    return f"$7${_ITERATIONS}${base64.b64encode(salt).decode()}${base64.b64encode(digest).decode()}"
