# One image for the head, the workers and the drivers. From a checkout:
#   docker build -f deploy/Dockerfile -t sqlrdd:0.1.0 .
FROM python:3.14-slim-trixie

# KubeRay's health probes call wget.
RUN apt-get update && apt-get install --yes --no-install-recommends wget && rm -rf /var/lib/apt/lists/*

COPY pyproject.toml README.md /tmp/source/
COPY sqlrdd /tmp/source/sqlrdd
RUN pip install --no-cache-dir '/tmp/source[ray,s3,postgres,hive]' 'ray==2.61.0' && rm -rf /tmp/source

RUN useradd --create-home --uid 1000 sqlrdd
USER 1000
WORKDIR /home/sqlrdd

# A node refuses to start without a token, which is never part of the image.
ENV RAY_AUTH_MODE=token RAY_USAGE_STATS_ENABLED=0
CMD ["sqlrdd", "--help"]
