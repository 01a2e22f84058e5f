# Sourced by the scripts here. It enters the checkout, and makes a $scratch folder that goes at the end.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
checkout=$PWD
python=${PYTHON:-python3}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

debian_install() {
  dpkg -s "$@" >/dev/null 2>&1 && return
  apt-get update -q >/dev/null
  DEBIAN_FRONTEND=noninteractive apt-get install -qy --no-install-recommends "$@" >/dev/null
}

# conda_install FOLDER ARGUMENTS...
conda_install() {
  command -v micromamba >/dev/null || { echo "$0 needs micromamba, which conda-forge has." >&2; exit 1; }
  quietly micromamba create -y --override-channels -c conda-forge -p "$@"
}
conda_codecs=(libpng libjpeg-turbo libwebp-base zlib)
conda_onnxruntime='onnxruntime-cpp>=1.18=*cpu*'

# Shows a command's output only if it fails.
quietly() {
  local output
  output=$("$@" 2>&1) || { echo "$output"; return 1; }
}

# build_digests NAME CMAKE_OPTIONS... builds build/digests-NAME/fuzz/digests, which prints each op's bits.
build_digests() {
  local folder=build/digests-$1
  shift
  cmake -S runtime_ops -B "$folder" -G Ninja -DHALFPIXEL_CODECS=OFF -DHALFPIXEL_WERROR=ON "$@" >/dev/null
  cmake --build "$folder" --target digests --parallel "$(nproc)" -- --quiet
}
