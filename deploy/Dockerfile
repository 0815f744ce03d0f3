# One image for all of a plant's services but Kafka. Build it from the repository's root.
FROM python:3.11.13-slim-bookworm AS build

# For a dependency that has no wheel on this platform.
RUN apt-get update && apt-get install -y --no-install-recommends build-essential
COPY . /source
RUN python -m venv /opt/slabtrace \
 && /opt/slabtrace/bin/pip install --no-cache-dir --constraint /source/deploy/constraints.txt /source

# The builds of Mosquitto and Redis that `slabtrace up` would fetch, and that the tests run on.
RUN for name in mosquitto redis-server; do \
      path=$(XDG_CACHE_HOME=/opt/servers /opt/slabtrace/bin/python -c \
        "from slabtrace_app.servers.programs import find_program; print(find_program('$name'))") \
      && ln -s "$path" /opt/slabtrace/bin/ || exit 1; \
    done

FROM python:3.11.13-slim-bookworm

COPY --from=build /opt/slabtrace /opt/slabtrace
COPY --from=build /opt/servers/slabtrace /opt/servers/slabtrace
# A new volume takes the owner of the folder that it is mounted on. Kafka's image has user 1000 too.
RUN useradd --uid 1000 --home-dir /cache --no-create-home slabtrace \
 && install -d -o slabtrace -g slabtrace -m 700 /plant /cache /kafka
ENV PATH=/opt/slabtrace/bin:$PATH XDG_CACHE_HOME=/cache PYTHONUNBUFFERED=1
USER 1000:1000
WORKDIR /cache
ENTRYPOINT ["slabtrace"]
CMD ["--help"]
