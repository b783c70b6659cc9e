# docker build -f deploy/Dockerfile -t postsieve .
# For a GPU, add --target gpu. For sentence encoders, add --build-arg EXTRAS=embeddings.

FROM python:3.11-slim-bookworm AS base
# LightGBM needs OpenMP. Debian drops superseded versions, so a pin would break the build.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install -y --no-install-recommends libgomp1 \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --no-create-home --home-dir /tmp postsieve
# Only /tmp is written to, so the rest may be mounted read-only.
ENV PATH=/opt/postsieve/bin:$PATH \
    NUMBA_CACHE_DIR=/tmp/numba \
    POSTSIEVE_WEB_HOST=0.0.0.0 \
    POSTSIEVE_WEB_PORT=6066
WORKDIR /tmp
EXPOSE 6066
HEALTHCHECK --interval=15s --timeout=5s --start-period=60s \
    CMD ["python", "-c", "import http.client as h, os; c = h.HTTPConnection('127.0.0.1', int(os.environ['POSTSIEVE_WEB_PORT'])); c.request('GET', '/healthz'); raise SystemExit(c.getresponse().status != 200)"]
ENTRYPOINT ["postsieve"]
CMD ["run"]

FROM base AS cpu-packages
ARG EXTRAS=""
WORKDIR /src
COPY . .
RUN python -m venv /opt/postsieve \
    && /opt/postsieve/bin/pip install --no-cache-dir --constraint constraints.txt ".${EXTRAS:+[$EXTRAS]}"

FROM cpu-packages AS gpu-packages
# torch brings its own CUDA libraries; the host supplies only the driver.
RUN /opt/postsieve/bin/pip install --no-cache-dir --constraint constraints.txt ".[gpu]"

FROM base AS gpu
COPY --from=gpu-packages /opt/postsieve /opt/postsieve
# With no GPU it stops and says so, where `auto` would quietly use the CPU.
ENV POSTSIEVE_DEVICE=cuda \
    NVIDIA_DRIVER_CAPABILITIES=compute,utility
USER 10001

FROM base AS cpu
COPY --from=cpu-packages /opt/postsieve /opt/postsieve
USER 10001
