"""All that a client can read of a plant, and whether one reading of it holds an earlier one."""

import msgspec


def contents(client):
    return msgspec.json.decode(
        msgspec.json.encode(
            {
                "traces": [client.trace(record.id) for record in client.records()],
                "container": client.container("K-1"),
                "events": list(client.events("0", follow=False)),
                "rejected": client.rejected(),
                "model": client.health().model,
            }
        )
    )


def holds(now, then):
    """A later release may add fields, and may change none."""
    if isinstance(then, dict):
        return all(name in now and holds(now[name], value) for name, value in then.items())
    if isinstance(then, list):
        return len(now) == len(then) and all(map(holds, now, then))
    return now == then
