"""Route discovery, and the access rules that a route can declare."""

import pkgutil
from collections.abc import Callable, Iterator
from importlib import import_module
from typing import TypeVar

from fastapi import APIRouter

from slabtrace import limits

F = TypeVar("F", bound=Callable[..., object])

FORM_BYTES = 16 * 1024
PHOTO_UPLOAD_BYTES = limits.MAX_IMAGE_BYTES + limits.MEGABYTE


def routers(package: str) -> Iterator[tuple[str, APIRouter]]:
    """The name and `router` of each module in the package that has one."""
    for found in pkgutil.iter_modules(import_module(package).__path__):
        if router := getattr(import_module(f"{package}.{found.name}"), "router", None):
            yield found.name, router


def body_limit(size_bytes: int) -> Callable[[F], F]:
    """Lets a route take a body larger than `FORM_BYTES`."""

    def declare(endpoint: F) -> F:
        vars(endpoint)["body_limit"] = size_bytes
        return endpoint

    return declare


def changes_no_stock(endpoint: F) -> F:
    """Opens a POST route to viewers. Every other one is for operators."""
    vars(endpoint)["changes_no_stock"] = True
    return endpoint


def body_limit_of(endpoint: object) -> int:
    return getattr(endpoint, "body_limit", FORM_BYTES)


def is_open_to_viewers(endpoint: object) -> bool:
    return hasattr(endpoint, "changes_no_stock")
