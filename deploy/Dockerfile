# Build from the repository's root: docker build -f deploy/Dockerfile -t stackwright:0.1.0 .
ARG BASE=python:3.11-slim-bookworm

FROM ${BASE} AS build
ENV PATH=/opt/stackwright/venv/bin:$PATH \
    STACKWRIGHT_TOOLS_DIR=/opt/stackwright/tools
WORKDIR /src
COPY . .
# The root file system is read-only at run time, so Python cannot cache bytecode there. pip compiles it now.
RUN python -m venv /opt/stackwright/venv \
    && pip install --no-cache-dir --compile --constraint constraints.txt ".[aws]"
RUN stackwright tools install --only engine --only providers \
    && chmod -R a+rX /opt/stackwright

FROM ${BASE}
# The engine looks its user up to take a lock, so the user needs a name.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends "tini=0.19.*" \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 65532 --user-group --no-log-init --no-create-home --home-dir /tmp stackwright
COPY --from=build /opt/stackwright /opt/stackwright
ENV PATH=/opt/stackwright/venv/bin:$PATH \
    STACKWRIGHT_TOOLS_DIR=/opt/stackwright/tools \
    PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION=true \
    HOME=/tmp \
    USER=stackwright
USER 65532:65532
WORKDIR /tmp
EXPOSE 8080
# Provider plugins outlive a killed engine, and something must reap them.
ENTRYPOINT ["/usr/bin/tini", "--", "stackwright"]
CMD ["controller", "--http-address=:8080"]
