"""The set-up page: the catalogue, the stations and the users."""

from collections.abc import Callable
from typing import Annotated, Any

from anyio import to_thread
from fastapi import APIRouter, Depends, Form, HTTPException, Request, Response
from fastapi.responses import RedirectResponse

from slabtrace.config.catalogue import Catalogue, Variety
from slabtrace.errors import BadInput, NotFound
from slabtrace.messages import check_text
from slabtrace.names import name_key, normalise_name
from slabtrace.stock import Stock
from slabtrace_app.servers.setup import catalogue, stations
from slabtrace_app.servers.setup.state import read_state
from slabtrace_app.web.auth.accounts import SHORTEST_PASSWORD
from slabtrace_app.web.auth.roles import Role
from slabtrace_app.web.rendering import page
from slabtrace_app.web.state import AppState, Operator, State

Field = Annotated[str, Form()]

_TEXT_FIELDS = (
    *("colour_code", "traditional_name", "petrological_family"),
    *("typical_colour", "place_of_origin"),
)


def _signed_in_operator(request: Request, _who: Operator) -> None:
    """A program's token must not be able to make logins that outlive it."""
    if request.headers.get("authorization", "").lower().startswith("bearer "):
        raise HTTPException(403, "set-up needs an operator who has signed in, and not a token")


router = APIRouter(dependencies=[Depends(_signed_in_operator)])


@router.get("/setup")
def setup(request: Request, app_state: State) -> Response:
    return _page(request, app_state)


@router.post("/setup/varieties")
async def save_variety(request: Request, app_state: State) -> Response:
    """`was` names the variety that is edited, and is empty for a new one."""
    form = {name: normalise_name(str(value)) for name, value in (await request.form()).items()}

    def save() -> None:
        if form.get("was"):
            catalogue.replace_variety(app_state.plant, form["was"], _variety(form))
        else:
            catalogue.add_varieties(app_state.plant, [_variety(form)])

    return await to_thread.run_sync(_apply, request, app_state, "catalogue", save, form)


@router.post("/setup/varieties/remove")
def remove_variety(request: Request, app_state: State, name: Field) -> Response:
    plant = app_state.plant
    return _apply(
        request, app_state, "catalogue", lambda: catalogue.replace_variety(plant, name, None)
    )


@router.post("/setup/varieties/from-stock")
def add_varieties_in_stock(request: Request, app_state: State) -> Response:
    def add() -> None:
        names = _missing_from_catalogue(app_state)
        catalogue.add_varieties(app_state.plant, [Variety(name=name) for name in names])

    return _apply(request, app_state, "catalogue", add)


@router.post("/setup/stations")
def add_station(request: Request, app_state: State, name: Field, stage: Field = "") -> Response:
    def add() -> None:
        stations.add_station(app_state.plant, name.strip(), stage.strip() or None)

    return _apply(request, app_state, "stations", add, {"name": name, "stage": stage})


@router.post("/setup/stations/settings")
def station_settings(app_state: State, name: Field) -> Response:
    """The file holds the station's password, so no link leads to it."""
    if name not in stations.list_stations(app_state.plant):
        raise NotFound(f"this plant has no station {name!r}")
    file = stations.add_station(app_state.plant, name).settings_file
    headers = {"content-disposition": f'attachment; filename="{file.name}"'}
    return Response(file.read_bytes(), media_type="application/toml", headers=headers)


@router.post("/setup/stations/revoke")
def revoke_station(request: Request, app_state: State, name: Field) -> Response:
    plant = app_state.plant
    return _apply(request, app_state, "stations", lambda: stations.revoke_station(plant, name))


@router.post("/setup/users")
def add_user(
    request: Request, app_state: State, name: Field, role: Annotated[Role, Form()], password: Field
) -> Response:
    def add() -> None:
        if name_key(name) in (name_key(user.name) for user in app_state.accounts.users()):
            raise BadInput(f"a user is already called {name!r}")
        app_state.accounts.add_user(name, role, password)

    return _apply(request, app_state, "users", add, {"name": name, "role": role})


@router.post("/setup/users/password")
def set_password(request: Request, app_state: State, name: Field, password: Field) -> Response:
    def change() -> None:
        user = next((user for user in app_state.accounts.users() if user.name == name), None)
        if user is None:
            raise NotFound(f"no user is called {name!r}")
        app_state.accounts.add_user(name, user.role, password)

    return _apply(request, app_state, "users", change)


@router.post("/setup/users/remove")
def remove_user(request: Request, app_state: State, who: Operator, name: Field) -> Response:
    def remove() -> None:
        if name_key(name) == name_key(who.name):
            raise BadInput("you cannot remove yourself; another operator can")
        app_state.accounts.remove_user(name)

    return _apply(request, app_state, "users", remove)


def _apply(
    request: Request,
    app_state: AppState,
    section: str,
    change: Callable[[], None],
    typed: dict[str, str] | None = None,
) -> Response:
    """Makes the change, or shows the page again with the cause and all that was typed."""
    try:
        change()
    except (BadInput, NotFound) as error:
        return _page(request, app_state, 400, {section: str(error)}, {section: typed or {}})
    return RedirectResponse(f"/setup#{section}", 303)


def _page(
    request: Request,
    app_state: AppState,
    status: int = 200,
    problems: dict[str, str] | None = None,
    typed: dict[str, dict[str, str]] | None = None,
) -> Response:
    plant = app_state.plant
    return page(
        request,
        "setup.html",
        status,
        varieties=sorted(plant.settings().varieties, key=lambda variety: name_key(variety.name)),
        missing=_missing_from_catalogue(app_state),
        stations=None if read_state(plant).network.mqtt_url else stations.list_stations(plant),
        users=app_state.accounts.users(),
        shortest_password=SHORTEST_PASSWORD,
        problems=problems or {},
        typed=typed or {},
    )


def _missing_from_catalogue(app_state: AppState) -> list[str]:
    known = Catalogue(app_state.plant.settings().varieties)
    in_stock = Stock(app_state.client).names("variety")
    return [name for name in in_stock if name and not known.by_name(name)]


def _variety(form: dict[str, str]) -> Variety:
    fields: dict[str, Any] = {
        key: check_text(key, form[key]) for key in _TEXT_FIELDS if form.get(key)
    }
    if tolerance := form.get("max_delta_e"):
        try:
            fields["max_delta_e"] = float(tolerance.replace(",", "."))
        except ValueError:
            raise BadInput(f"the shade tolerance {tolerance!r} is not a number") from None
    aliases = filter(None, map(str.strip, form.get("aliases", "").split(";")))
    return Variety(
        name=form.get("name", ""), aliases=[check_text("alias", each) for each in aliases], **fields
    )
