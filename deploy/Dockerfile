# From the project's root: docker build -f deploy/Dockerfile -t streamer .
FROM python:3.14-slim AS build
COPY . /source
# Compiled kernels are tied to their sources' times, of which an image keeps only whole seconds.
RUN python -m venv /opt/streamer \
    && /opt/streamer/bin/pip install --no-cache-dir /source \
    && find /opt/streamer/lib/python3.14/site-packages/streamer -name '*.py' \
        -exec touch -t 202001010000 {} +

FROM python:3.14-slim
COPY --from=build /opt/streamer /opt/streamer
RUN useradd --uid 10001 --create-home --home-dir /var/lib/streamer streamer \
    && install -d -o streamer /var/cache/streamer /etc/mosquitto/conf.d/streamer
ENV PATH=/opt/streamer/bin:$PATH NUMBA_CACHE_DIR=/var/cache/streamer
USER 10001
WORKDIR /var/lib/streamer
RUN python -c "from streamer.engine.engine import warm_up; \
from streamer.model.model import Model; warm_up(Model.load(None))"
ENTRYPOINT ["streamer"]
CMD ["run"]
