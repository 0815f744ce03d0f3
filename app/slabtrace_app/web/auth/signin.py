"""The link that signs a person in. It loads no web library, since `up` and `demo` print it."""

from slabtrace.config.plant import Plant
from slabtrace.storage.connection import connect, unavailable_on_error
from slabtrace_app.web.auth.accounts import ADMIN, Accounts


def link(plant: Plant, user: str = ADMIN) -> str:
    """A new link, which works once within a day. The plant's Redis must be running."""
    servers = plant.servers()
    with unavailable_on_error(), connect(servers.redis_url) as redis:
        return f"{servers.http_url}/signin?key={Accounts(redis).new_link(user)}"


def has_users(plant: Plant) -> bool:
    """Whether anyone can sign in with a password, and so needs no link."""
    with unavailable_on_error(), connect(plant.servers().redis_url) as redis:
        return any(user.password_hash for user in Accounts(redis).users())
