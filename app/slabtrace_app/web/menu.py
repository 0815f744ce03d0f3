"""The navigation menu."""

from functools import cache
from typing import NamedTuple

from slabtrace_app.web.routing import routers

Entry = tuple[str, str]

_MAIN = ("/", "/station", "/stock", "/orders", "/review")
_FOR_OPERATORS = frozenset({"/station", "/import", "/setup"})
_GROUPS = {
    "Floor": {"/": "Line", "/station": "Scan", "/review": "Review", "/identify": "Identify"},
    "Stone": {"/stock": "Stock", "/stocktake": "Stocktake", "/recall": "Recall"},
    "Sales": {"/orders": "Orders", "/pick": "Pick", "/reports": "Reports"},
    "Plant": {
        "/import": "Import",
        "/setup": "Set-up",
        "/phone": "Add a phone",
        "/models": "Models",
        "/connect": "Connect",
    },
}


class Menu(NamedTuple):
    """`main` stays in view, and `groups` open from a button."""

    main: list[Entry]
    groups: list[tuple[str, list[Entry]]]


@cache
def menu(is_operator: bool) -> Menu:
    """Lists only the pages that exist and that this role can use."""
    paths = {
        getattr(route, "path", "")
        for _, router in routers("slabtrace_app.web.pages")
        for route in router.routes
    } - (frozenset() if is_operator else _FOR_OPERATORS)
    groups = [
        (title, [entry for entry in entries.items() if entry[0] in paths])
        for title, entries in _GROUPS.items()
    ]
    names = {path: name for _, entries in groups for path, name in entries}
    main = [(path, names[path]) for path in _MAIN if path in names]
    return Menu(main, [group for group in groups if group[1]])
