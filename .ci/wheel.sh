#!/usr/bin/env bash
# Build a wheel for this Linux that holds its codecs, and run it where the system has none.
# Usage: .ci/wheel.sh [FOLDER for the wheel, dist by default]
# Needs a compiler, the codecs' headers, and the right to make a mount namespace.
destination=$(realpath "${1:-dist}")
. "$(dirname "$0")/common.sh"
unset PYTHONPATH
export HALFPIXEL_REQUIRE_LIBRARY=1

python3 -m venv "$scratch/venv"
PATH=$scratch/venv/bin:$PATH
quietly pip install --no-compile auditwheel patchelf
quietly pip wheel --no-deps --wheel-dir "$scratch/built" .
quietly auditwheel repair --wheel-dir "$scratch/repaired" "$scratch"/built/*.whl
quietly pip install --no-compile "$scratch"/repaired/*.whl

# In a namespace of its own, each of the system's codecs is covered with an empty file.
mapfile -t codecs < <(/sbin/ldconfig -p | grep -oP '=> \K.*/lib(jpeg|png|webp|sharpyuv).*' | xargs realpath | sort -u)
unshare --map-root-user --mount bash -ec '
  for codec; do mount --bind /dev/null "$codec"; done
  python .ci/check_install.py' - "${codecs[@]}"

mkdir -p "$destination"
cp -v "$scratch"/repaired/*.whl "$destination"
