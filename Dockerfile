# One image for the daemon and the page. docs/container.md says how to run it.
ARG BASE=docker.io/library/debian:trixie-slim

FROM $BASE AS system
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates python3 tzdata \
    && rm -rf /var/lib/apt/lists/* /var/cache/apt/archives/*.deb

FROM system AS build
RUN apt-get update && apt-get install -y --no-install-recommends python3-venv
COPY . /src
RUN python3 -m venv /opt/doorsight && /opt/doorsight/bin/pip install --no-cache-dir --prefer-binary '/src[tools]'

FROM system
COPY --from=build /opt/doorsight /opt/doorsight
RUN useradd --uid 1000 --user-group --home-dir /data --shell /usr/sbin/nologin doorsight \
    && install -d -m 0700 -o doorsight -g doorsight /data /run/doorsight
ENV PATH=/opt/doorsight/bin:$PATH \
    HOME=/data \
    ORT_DISABLE_TELEMETRY=1 \
    PYTHONDONTWRITEBYTECODE=1 \
    RUNTIME_DIRECTORY=/run/doorsight \
    DOORSIGHT_CACHE=/data/cache
USER 1000:1000
WORKDIR /data
HEALTHCHECK --interval=60s --timeout=20s --start-period=60s CMD ["doorsightd", "--status"]
CMD ["doorsightd", "--config", "/etc/doorsight.toml"]
