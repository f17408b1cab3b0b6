# Any Debian-based image will do. Python 3.11+ and git are added only where it lacks them.
ARG BASE=python:3.11-slim-bookworm
FROM ${BASE}

RUN set -eu; \
    missing=""; \
    command -v git >/dev/null || missing="$missing git"; \
    python3 -c "import ensurepip" 2>/dev/null || missing="$missing python3 python3-venv"; \
    if [ -n "$missing" ]; then \
        apt-get update -qq; \
        DEBIAN_FRONTEND=noninteractive \
            apt-get install -qq --no-install-recommends ca-certificates $missing; \
        rm -rf /var/lib/apt/lists/* /var/cache/apt/archives/*.deb; \
    fi; \
    git config --system --add safe.directory '*'

# local, embeddings, or local,embeddings. Models themselves are downloaded on first use.
ARG EXTRAS=""

# image/lock.sh writes these files.
COPY image/*.txt /opt/prompt-gate/locks/
RUN set -eu; \
    cd /opt/prompt-gate; \
    locks="-r locks/core.txt"; \
    for extra in $(echo "$EXTRAS" | tr , ' '); do \
        case "$extra" in \
            local | embeddings) locks="$locks -r locks/$extra.txt" ;; \
            *) echo "EXTRAS takes local, embeddings or both, not $extra." >&2; exit 2 ;; \
        esac; \
    done; \
    python3 -m venv .; \
    bin/pip install --quiet --no-cache-dir --require-hashes --only-binary :all: $locks

COPY pyproject.toml README.md /tmp/source/
COPY prompts /tmp/source/prompts
COPY gate /tmp/source/gate
RUN set -eu; \
    cd /opt/prompt-gate; \
    bin/pip install --quiet --no-cache-dir --require-hashes --only-binary :all: \
        --target /tmp/backend -r locks/build.txt; \
    (cd /tmp/source; PYTHONPATH=/tmp/backend /opt/prompt-gate/bin/python -m hatchling build -t wheel); \
    bin/pip install --quiet --no-cache-dir --no-index --no-deps /tmp/source/dist/*.whl; \
    bin/pip check; \
    ln -s /opt/prompt-gate/bin/prompt-gate /usr/local/bin/prompt-gate; \
    rm -rf /tmp/source /tmp/backend

# HOME is a folder of the runner's, where root's files would outlast the container.
ENV XDG_CACHE_HOME=/tmp/cache

# The runner needs root. No shell starts us, since one would drop INPUT_FAIL-ON and its like.
# Without -P, or with a job's PYTHONPATH, a pull request's yaml.py would be imported.
ENTRYPOINT ["/usr/bin/env", "-u", "PYTHONPATH", "-u", "PYTHONHOME", "/opt/prompt-gate/bin/python", "-P", "-m", "gate"]
CMD ["action"]
