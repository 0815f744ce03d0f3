"""Stores users, their sessions and sign-in links, and API tokens.

Redis keeps them, so every dashboard of a cluster and every backup has them. It holds no secret,
only hashes.
"""

import hashlib
import hmac
import secrets
import threading
from datetime import UTC, datetime

import msgspec
from msgspec import Struct, field

from slabtrace.errors import BadInput, NotFound, SlabtraceError
from slabtrace.messages import check_text
from slabtrace.names import name_key, normalise_name
from slabtrace.storage import keys
from slabtrace.storage.connection import Redis
from slabtrace_app.web.auth.roles import Role

ADMIN = "admin"
SESSION_S = 30 * 86_400
LINK_S = 86_400
SHORTEST_PASSWORD = 10

_TRIES, _TRIES_WITHIN_S = 10, 300
_HASHING = threading.Semaphore(2)


class TooManyTries(SlabtraceError):
    """Sign-in is paused for this name from this address."""


class Account(Struct, kw_only=True):
    """A user or a token. Each new `salt` ends the user's sessions and links."""

    name: str
    role: Role
    created: datetime = field(default_factory=lambda: datetime.now(UTC))
    salt: bytes = field(default_factory=lambda: secrets.token_bytes(16))
    password_hash: bytes = b""
    version: int = 1


class Accounts:
    def __init__(self, redis: Redis) -> None:
        self._redis = redis

    def add_user(self, name: str, role: Role | None, password: str) -> Account:
        """Replaces a user of that name. With no `role`, they keep theirs, or start as a viewer."""
        if len(password) < SHORTEST_PASSWORD:
            raise BadInput(f"a password needs at least {SHORTEST_PASSWORD} characters")
        if role is None:
            role = existing.role if (existing := self._user(name)) else Role.viewer
        user = Account(name=check_text("name", normalise_name(name)), role=role)
        user.password_hash = _password_hash(password, user.salt)
        self._redis.hset(keys.USERS, name_key(name), msgspec.json.encode(user))
        return user

    def remove_user(self, name: str) -> None:
        if not self._redis.hdel(keys.USERS, name_key(name)):
            raise NotFound(f"no user is called {name!r}: see `slabtrace user list`")

    def users(self) -> list[Account]:
        return sorted(self._all(keys.USERS).values(), key=lambda user: user.name)

    def add_token(self, name: str, role: Role) -> str:
        """The token is given this once."""
        account = Account(name=check_text("name", normalise_name(name)), role=role)
        if self._tokens_called(name):
            raise BadInput(f"a token is already called {account.name!r}: remove it first")
        token = f"slabtrace_{secrets.token_hex(20)}"
        self._redis.hset(keys.TOKENS, _digest(token), msgspec.json.encode(account))
        return token

    def remove_token(self, name: str) -> None:
        if not (digests := self._tokens_called(name)):
            raise NotFound(f"no token is called {name!r}: see `slabtrace token list`")
        self._redis.hdel(keys.TOKENS, *digests)

    def tokens(self) -> list[Account]:
        return sorted(self._all(keys.TOKENS).values(), key=lambda token: token.name)

    def by_token(self, token: str) -> Account | None:
        return _decoded(self._redis.hget(keys.TOKENS, _digest(token)))

    def by_password(self, name: str, password: str, address: str) -> Account | None:
        tries = keys.sign_in("tries", _digest(f"{address} {name_key(name)}"))
        with self._redis.pipeline() as pipe:
            _, count = pipe.set(tries, 0, nx=True, ex=_TRIES_WITHIN_S).incr(tries).execute()
        if count > _TRIES:
            raise TooManyTries(f"too many wrong passwords: wait {_TRIES_WITHIN_S // 60} minutes")
        user = self._user(name)
        # An unknown name takes as long as a wrong password.
        given = _password_hash(password, user.salt if user else b"nobody")
        if user is None or not hmac.compare_digest(given, user.password_hash):
            return None
        self._redis.delete(tries)
        return user

    def new_link(self, name: str = ADMIN, valid_s: int = LINK_S) -> str:
        """The key of a link that signs in once. The first makes `admin`, who has no password."""
        if name == ADMIN:
            admin = Account(name=ADMIN, role=Role.operator)
            self._redis.hsetnx(keys.USERS, ADMIN, msgspec.json.encode(admin))
        if (user := self._user(name)) is None:
            raise NotFound(f"no user is called {name!r}: see `slabtrace user list`")
        return self._issue("link", user, valid_s)

    def redeem_link(self, key: str) -> Account | None:
        with self._redis.pipeline() as pipe:
            grant, _ = pipe.get(_grant_key("link", key)).delete(_grant_key("link", key)).execute()
        return self._holder(grant)

    def new_session(self, user: Account) -> str:
        return self._issue("session", user, SESSION_S)

    def by_session(self, key: str) -> Account | None:
        return self._holder(self._redis.get(_grant_key("session", key)))

    def end_session(self, key: str) -> None:
        self._redis.delete(_grant_key("session", key))

    def _issue(self, kind: str, user: Account, seconds: int) -> str:
        key = secrets.token_hex(20)
        self._redis.set(_grant_key(kind, key), f"{user.salt.hex()} {user.name}", ex=seconds)
        return key

    def _holder(self, grant: bytes | None) -> Account | None:
        salt, _, name = (grant or b"").decode().partition(" ")
        user = self._user(name) if name else None
        return user if user and user.salt.hex() == salt else None

    def _user(self, name: str) -> Account | None:
        return _decoded(self._redis.hget(keys.USERS, name_key(name)))

    def _tokens_called(self, name: str) -> list[bytes]:
        return [
            at for at, one in self._all(keys.TOKENS).items() if name_key(one.name) == name_key(name)
        ]

    def _all(self, key: str) -> dict[bytes, Account]:
        stored = self._redis.hgetall(key)
        return {at: msgspec.json.decode(data, type=Account) for at, data in stored.items()}


def _decoded(data: bytes | None) -> Account | None:
    return msgspec.json.decode(data, type=Account) if data else None


def _grant_key(kind: str, key: str) -> str:
    return keys.sign_in(kind, _digest(key))


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def _password_hash(password: str, salt: bytes) -> bytes:
    with _HASHING:  # each takes 32 MB
        data = password.encode(errors="replace")
        return hashlib.scrypt(data, salt=salt, n=2**15, r=8, p=3, maxmem=2**26, dklen=32)
