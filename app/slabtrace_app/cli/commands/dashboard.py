"""The dashboard, its users and its API tokens."""

import secrets
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated

import typer

from slabtrace_app.cli import context
from slabtrace_app.web.auth.roles import Role

if TYPE_CHECKING:
    from slabtrace_app.web.auth.accounts import Account, Accounts

app = typer.Typer()
users = typer.Typer(help="Who may sign in to the dashboard.", no_args_is_help=True)
tokens = typer.Typer(help="Tokens for programs that use the HTTP API.", no_args_is_help=True)
app.add_typer(users, name="user")
app.add_typer(tokens, name="token")

Name = Annotated[str, typer.Argument(metavar="NAME")]
RoleOption = Annotated[Role, typer.Option(help="Only an operator may change anything.")]


@app.command(rich_help_panel="Single processes")
def dashboard() -> None:
    """Serve the dashboard and the HTTP API."""
    from slabtrace_app.web.server import Dashboard

    context.start_logging()
    Dashboard(context.plant()).run()


@users.command("add")
def add_user(
    name: Name,
    role: Annotated[
        Role | None,
        typer.Option(
            help="Only an operator may change anything.", show_default="as it is, or viewer"
        ),
    ] = None,
    password_stdin: Annotated[
        bool, typer.Option("--password-stdin", help="Read the password, and make none up.")
    ] = False,
) -> None:
    """Add a user, or give one a new password, which signs them out."""
    made_up = None if password_stdin else "-".join(secrets.token_hex(2) for _ in range(4))
    with _accounts() as accounts:
        user = accounts.add_user(name, role, made_up or sys.stdin.readline().rstrip("\r\n"))
    text = f"{user.name} may sign in as {user.role}"
    text += f", with the password {made_up}" * bool(made_up)
    context.emit({"name": user.name, "role": user.role, "password": made_up}, text)


@users.command("link")
def user_link(name: Name = "admin") -> None:
    """Print a link that signs in once, within 24 hours. `admin` is an operator."""
    from slabtrace_app.web.auth.signin import link

    url = link(context.plant(), name)
    context.emit({"link": url}, url)


@users.command("list")
def list_users() -> None:
    """List the users."""
    with _accounts() as accounts:
        _list(accounts.users())


@users.command("remove")
def remove_user(name: Name) -> None:
    """Remove a user. Their sessions and links end at once."""
    with _accounts() as accounts:
        accounts.remove_user(name)
    context.emit({"removed": name}, f"Removed {name}")


@tokens.command("add")
def add_token(name: Name, role: RoleOption = Role.viewer) -> None:
    """Make a token, and print it this once."""
    with _accounts() as accounts:
        token = accounts.add_token(name, role)
    context.emit({"name": name, "role": role, "token": token}, token)


@tokens.command("list")
def list_tokens() -> None:
    """List the tokens' names."""
    with _accounts() as accounts:
        _list(accounts.tokens())


@tokens.command("remove")
def remove_token(name: Name) -> None:
    """Revoke a token."""
    with _accounts() as accounts:
        accounts.remove_token(name)
    context.emit({"removed": name}, f"Removed {name}")


@contextmanager
def _accounts() -> Iterator["Accounts"]:
    from slabtrace.storage.connection import unavailable_on_error
    from slabtrace_app.web.auth.accounts import Accounts

    with context.client() as client, unavailable_on_error():
        yield Accounts(client.redis)


def _list(accounts: list["Account"]) -> None:
    for one in accounts:
        result = {"name": one.name, "role": one.role, "created": one.created}
        context.emit(result, f"{one.name}: {one.role}, since {one.created:%Y-%m-%d}")
