"""The link that signs a person in. It loads no web library, since `up` and `demo` print it."""

from slabtrace.connection import connect, reaching
from slabtrace.plant import Plant
from slabtrace_app.web.accounts import ADMIN, Accounts


def link(plant: Plant, user: str = ADMIN) -> str:
    """A new link, good for a day. The plant's Redis must be running."""
    servers = plant.servers()
    with reaching(), connect(servers.redis_url) as redis:
        return f"{servers.http_url}/signin?key={Accounts(redis).new_link(user)}"


def has_users(plant: Plant) -> bool:
    """Whether anyone can sign in with a password, and so needs no link."""
    with reaching(), connect(plant.servers().redis_url) as redis:
        return any(user.password_hash for user in Accounts(redis).users())
