"""The state that all requests to one plant's dashboard share."""

from functools import cached_property, partial
from typing import TYPE_CHECKING, Annotated, Any
from urllib.parse import urlsplit

from fastapi import Depends, HTTPException, Request

from slabtrace.client import Client
from slabtrace.config.plant import Plant
from slabtrace.storage.file_store import FileStore
from slabtrace_app.demo.folder import is_simulated
from slabtrace_app.web.auth.accounts import Account, Accounts
from slabtrace_app.web.auth.roles import Role
from slabtrace_app.web.services.event_notifier import EventNotifier
from slabtrace_app.web.services.publisher import MessagePublisher
from slabtrace_app.web.services.search import PlantSearch
from slabtrace_app.web.views import alerts
from slabtrace_app.web.views.mismatches import MismatchCounts
from slabtrace_app.web.views.review_backlog import ReviewBacklog

if TYPE_CHECKING:
    from slabtrace_app.web.services.identifier import Identifier


class AppState:
    def __init__(self, plant: Plant) -> None:
        self.plant = plant
        self.servers = plant.servers()
        self.url = urlsplit(self.servers.http_url or "http://127.0.0.1:8080")
        self.client = Client(self.servers.redis_url)
        self.store = FileStore(plant.store_url())
        self.accounts = Accounts(self.client.redis)
        self.backlog = ReviewBacklog(self.client)
        self.mismatches = MismatchCounts(self.client)
        self.notifier = EventNotifier(self.client.redis)
        self.publisher = MessagePublisher(plant)
        self.search = PlantSearch(self.client)
        self.alert_answers = partial(alerts.answers, self.client)
        self.identifications: dict[str, dict[str, Any]] = {}
        self.simulated = is_simulated(plant)
        # A browser sends a host's cookies to all its ports, where other plants may run.
        self.cookie = f"slabtrace-{self.url.port}"

    @cached_property
    def identifier(self) -> "Identifier":
        from slabtrace_app.web.services.identifier import Identifier  # loads the learning libraries

        return Identifier(self.client, self.store)

    def caller(self, request: Request) -> Account | None:
        """Whose token or session the request carries."""
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer":
            return self.accounts.by_token(token.strip())
        key = request.cookies.get(self.cookie)
        return self.accounts.by_session(key) if key else None


async def _app_state(request: Request) -> AppState:
    app_state: AppState = request.app.state.app_state
    return app_state


async def require_operator(request: Request) -> Account:
    account: Account = request.state.account
    if account.role != Role.operator:
        raise HTTPException(403, f"this needs an operator, and {account.name} is a viewer")
    return account


State = Annotated[AppState, Depends(_app_state)]
Operator = Annotated[Account, Depends(require_operator)]
