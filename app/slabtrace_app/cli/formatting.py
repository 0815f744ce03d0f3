"""Records, events and health as a person reads them in a terminal."""

from typing import TYPE_CHECKING

from slabtrace import records
from slabtrace.records import AnyEvent, Record, Rejected
from slabtrace.verdicts import either, hides_probabilities, is_novel

if TYPE_CHECKING:
    from slabtrace.health import Health, Heartbeat, StationHealth
    from slabtrace.trace import Step, Trace

_NOT_IN_A_LINE = {"slab", "wavelengths_nm", "reflectance", "image"}


def _table(rows: dict[str, object]) -> str:
    return "\n".join(f"{name:<10} {value}" for name, value in rows.items() if value)


def _lines(texts: list[str]) -> str:
    return f"\n{'':<11}".join(texts)


def summary(slab: Record) -> str:
    where = ", ".join(filter(None, (slab.state.replace("_", " "), slab.container, slab.location)))
    if not slab.is_stone:
        where = _why_no_stone(slab)
    return f"{slab.id}: {slab.variety or 'no variety'} ({slab.status}); {where}"


def _why_no_stone(slab: Record) -> str:
    if slab.renamed_to:
        return f"now {slab.renamed_to}"
    return "no stock: taken back" if slab.void else "no stock: not known to be a stone of its own"


def _shade(slab: Record) -> str | None:
    source = {"inherited": " (inherited)", "camera": " (from a camera)"}.get(
        slab.shade_source or ""
    )
    return " ".join(f"{value:.1f}" for value in slab.lab) + (source or "") if slab.lab else None


def _size(slab: Record) -> str | None:
    sides = " x ".join(f"{side:g}" for side in slab.size_mm or () if side)
    area = None if slab.area_m2 is None else f"{slab.area_m2:g} m²"
    return ", ".join(filter(None, (sides and f"{sides} mm", area)))


def record(slab: Record) -> str:
    ranking = ", ".join(f"{rank.variety} {rank.probability:.1%}" for rank in slab.ranking)
    if ranking and is_novel(slab):
        ranking = f"nothing known; the nearest is {slab.measured}"
    elif ranking and hides_probabilities(slab):
        ranking = f"nearest to {slab.measured}, but not typical of it"
    return _table(
        {
            "ID": slab.id,
            "Variety": f"{slab.variety} ({slab.source})" if slab.variety else "none",
            "Status": slab.status,
            "Measured": ranking and f"{ranking} (model {slab.model})",
            "May be": either(slab.shortlist) if slab.status == "uncertain" else None,
            "Evidence": f"{slab.readings} readings and {slab.frames} frames of its own",
            "Reasons": _lines(slab.reasons),
            "Photo": slab.advice,
            "L*a*b*": _shade(slab),
            "Finish": slab.finish,
            "Size": _size(slab),
            "Attributes": _lines([f"{name}: {text}" for name, text in slab.attributes.items()]),
            "Parent": slab.parent,
            "Same as": slab.same_as or slab.renamed_to,
            "Pieces": ", ".join(slab.pieces),
            "State": slab.state.replace("_", " ") if slab.is_stone else _why_no_stone(slab),
            "Held": slab.held and ": ".join(filter(None, (f"by {slab.held.by}", slab.held.reason))),
            "Reserved": slab.reserved,
            "Stage": slab.stage,
            "Container": slab.container,
            "Location": slab.location,
            "Order": slab.order,
            "Alerts": _lines([alert.text for alert in slab.alerts]),
            "Flags": _lines([flag.text for flag in slab.flags]),
        }
    )


def container(crate: records.Container) -> str:
    return _table(
        {
            "Container": crate.id,
            "State": crate.state.replace("_", " "),
            "Location": crate.location,
            "Holds": ", ".join(crate.slabs) or "nothing in stock",
            "Order": crate.order,
            "Shipments": _lines([_shipment(each) for each in crate.shipments]),
            "Alerts": _lines([alert.text for alert in crate.alerts]),
        }
    )


def _shipment(shipment: records.Shipment) -> str:
    order = f" for order {shipment.order}" if shipment.order else ""
    alerts = ", ".join(dict.fromkeys(alert.kind for alert in shipment.alerts))
    text = f"{shipment.time:%Y-%m-%d %H:%M%z}{order}: {', '.join(shipment.slabs)}"
    return f"{text} (left with {alerts})" if alerts else text


def order(found: records.OrderRecord) -> str:
    asked = (
        found.variety,
        found.thickness_mm and f"{found.thickness_mm:g} mm",
        found.area_m2 and f"{found.area_m2:g} m²",
        found.max_delta_e and f"within ΔE {found.max_delta_e:g}",
    )
    return _table(
        {
            "Order": found.id,
            "Customer": found.customer,
            "Asks for": ", ".join(str(term) for term in asked if term),
            "Reserved": ", ".join(found.reserved),
            "Packed": ", ".join(found.packed),
            "Shipped": ", ".join(found.shipped),
            "Alerts": _lines([alert.text for alert in found.alerts]),
        }
    )


def trace(found: "Trace") -> str:
    return _table(
        {
            "Slab": summary(found.record),
            "From": _lines([summary(slab) for slab in found.ancestors]),
            "Pieces": _lines([summary(slab) + _origin(slab) for slab in found.pieces]),
            "History": _lines([_step(step) for step in found.history]),
        }
    )


def _origin(piece: Record) -> str:
    return f"; was {piece.same_as}" if piece.same_as else f"; from {piece.parent}"


def _step(step: "Step") -> str:
    details = [f"{k}={v!r}" for k, v in step.details.items() if k not in _NOT_IN_A_LINE]
    notes = [step.unscored or "", "(taken back)" * step.retracted]
    words = [f"{step.time:%Y-%m-%d %H:%M:%S%z}", step.kind, f"{step.station}/{step.id!r}"]
    return " ".join(filter(None, words + details + notes))


def event(news: AnyEvent) -> str:
    match news:
        case records.SlabChanged():
            text = summary(news.record)
        case records.ContainerChanged(record=crate):
            text = f"{crate.id}: holds {len(crate.slabs)}; {crate.location or crate.state}"
        case records.AlertRaised():
            text = f"ALERT {news.slab or news.container}: {news.text}"
        case records.Corrected():
            shipped = f"; already shipped: {', '.join(news.shipped)}" * bool(news.shipped)
            text = f"{news.slab}: corrected from {news.was} to {news.variety}{shipped}"
        case records.Drift():
            text = f"ALERT {news.station}: {news.text}"
        case records.ModelChanged():
            text = f"Model {news.model} is live"
    return f"{news.event_id}  {text}"


def rejected(entry: Rejected) -> str:
    when = f"{entry.arrived:%Y-%m-%d %H:%M:%S%z}"
    return f"{when} {entry.station} {entry.kind} {entry.id!r}: {entry.reason}"


def health(plant: "Health", http_url: str | None) -> str:
    return _table(
        {
            "Ready": "yes" if plant.ready else "no",
            "Problems": _lines(plant.problems),
            "Dashboard": http_url,
            "Model": plant.model or "none yet",
            "Slabs": f"{plant.slabs}" + f" ({plant.stale} to judge again)" * bool(plant.stale),
            "Rejected": str(plant.rejected),
            "Processes": _lines([_process(heartbeat) for heartbeat in plant.processes]),
            "Stations": _lines([_station(station) for station in plant.stations]),
        }
    )


def _process(heartbeat: "Heartbeat") -> str:
    trouble = heartbeat.trouble or ("" if heartbeat.connected else "not connected")
    return f"{heartbeat.name}: {heartbeat.messages} messages" + f"; {trouble}" * bool(trouble)


def _station(station: "StationHealth") -> str:
    facts = []
    if station.silent_since:
        facts += [f"silent since {station.silent_since:%Y-%m-%d %H:%M:%S%z}", "backlog unknown"]
    elif status := station.status:
        facts += ["online" if status.online else "offline", f"{station.backlog or 0} waiting"]
    facts += station.warnings + [f"{station.rejected} rejected"] * bool(station.rejected)
    if station.last_heard:
        facts.append(f"last message {station.last_heard:%Y-%m-%d %H:%M:%S%z}")
    return f"{station.name}: {'; '.join(facts)}"
