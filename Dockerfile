FROM python:3.11-slim-bookworm AS build
WORKDIR /source
COPY pyproject.toml requirements.lock README.md ./
COPY src src
ENV PATH=/opt/tradewind/bin:$PATH
RUN python -m venv /opt/tradewind \
    && /opt/tradewind/bin/pip install --no-cache-dir --constraint requirements.lock ".[celery,mysql,postgres,s3]"
RUN tradewind link-airflow --yes

FROM python:3.11-slim-bookworm
RUN apt-get update \
    && apt-get install --yes --no-install-recommends curl procps tini \
    && rm -rf /var/lib/apt/lists/*
# A new volume takes its owner from the folder that it is mounted on.
RUN groupadd --gid 50000 tradewind \
    && useradd --uid 50000 --gid 50000 --create-home --shell /bin/bash tradewind \
    && install --directory --owner tradewind --group tradewind \
        /var/lib/tradewind /var/lib/tradewind/dags /var/lib/tradewind/plugins /var/log/tradewind
COPY --from=build /opt/tradewind /opt/tradewind
# The container's own loopback cannot be reached from outside. Whoever publishes the port chooses the address.
ENV PATH=/opt/tradewind/bin:$PATH \
    TRADEWIND_HOME=/var/lib/tradewind \
    TRADEWIND__WEBSERVER__WEB_SERVER_HOST=0.0.0.0
USER 50000:50000
WORKDIR /var/lib/tradewind
EXPOSE 8080
# Process 1 has to pass signals on, and to reap what tasks leave behind.
ENTRYPOINT ["tini", "--"]
CMD ["tradewind", "standalone"]
