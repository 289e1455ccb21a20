#!/bin/bash
# Builds the Python package with the dev profile, installs its wheel in a virtual environment, and lints and tests it.
set -euo pipefail
cd "$(dirname "$0")/.."
environment=${CARGO_TARGET_DIR:-target}/python
[ -x "$environment/bin/maturin" ] || {
    python3 -m venv "$environment"
    "$environment/bin/pip" install -q maturin mypy pytest ruff
}
PATH=$(realpath "$environment/bin"):$PATH
export PYTHONDONTWRITEBYTECODE=1

rm -rf "$environment/wheels"
maturin build --locked --profile dev --compatibility linux --auditwheel skip --out "$environment/wheels"
pip uninstall -q -y narcissus-sygus
pip install -q "$environment"/wheels/*.whl

ruff check --no-cache python
ruff format --no-cache --check python
mypy --strict --cache-dir "$environment/cache" python
python -m mypy.stubtest --ignore-missing-stub narcissus_sygus._native
pytest -q -p no:cacheprovider
