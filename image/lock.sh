#!/usr/bin/env bash
# Pins what the Dockerfile installs, by name, version and hash. Needs uv.
# Pins that still satisfy pyproject.toml are kept; pass --upgrade to move them all.
set -euo pipefail
cd "$(dirname "$0")"

lock() {
  uv pip compile --quiet --python-version 3.11 --python-platform linux --only-binary :all: \
    --generate-hashes --no-header --no-annotate "$@"
}

python3 - <<'PYTHON' | lock - -o build.txt "$@"
import tomllib
with open("../pyproject.toml", "rb") as file:
    print(*tomllib.load(file)["build-system"]["requires"], sep="\n")
PYTHON

lock ../pyproject.toml -o core.txt "$@"

# An extra's file holds only what it adds, at versions that agree with the other files.
mapfile -t added_only < <(sed -n 's/^\([^ =]*\)==.*/--no-emit-package=\1/p' core.txt)
lock ../pyproject.toml --extra local -c core.txt "${added_only[@]}" -o local.txt "$@"
lock ../pyproject.toml --extra embeddings -c core.txt -c local.txt "${added_only[@]}" \
  -o embeddings.txt "$@"
