#!/usr/bin/env bash
# Run the quick tests with the lowest version of each dependency that pyproject.toml allows.
# Usage: .ci/lowest.sh WHEEL [EXTRA PYTEST_ARGUMENTS...], as in .ci/lowest.sh dist/*.whl coreml -m coreml
wheel=$(realpath "$1")
. "$(dirname "$0")/common.sh"
extra=${2:-}
[ $# -gt 2 ] && shift 2 || set -- -m quick
unset PYTHONPATH

python3 -m venv "$scratch/venv"
. "$scratch/venv/bin/activate"
quietly pip install uv pytest pytest-xdist
uv pip install -q --resolution lowest-direct -r pyproject.toml ${extra:+--extra "$extra"}
uv pip install -q --no-deps "$wheel"
uv pip freeze -q | paste -sd ' '
pytest -q -p no:cacheprovider -rfE "$@"
