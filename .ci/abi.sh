#!/usr/bin/env bash
# Check our declarations of onnxruntime's and LiteRT's C interfaces against the official headers.
# No wheel ships those, so they are fetched into a scratch folder. Needs g++, micromamba and Debian's apt.
. "$(dirname "$0")/common.sh"

conda_install "$scratch/onnxruntime" "$conda_onnxruntime"

# Only Debian's unstable suite has TensorFlow Lite. It is read from this machine's mirror, with lists of its
# own, so the system's packages and sources stay as they are.
mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI)' | grep '/debian/$' | sed -n 1p)
echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror sid main" >"$scratch/sid.list"
mkdir -p "$scratch/lists/partial"
apt=(apt-get -qq -o "Dir::Etc::SourceList=$scratch/sid.list" -o Dir::Etc::SourceParts=-
  -o "Dir::State::Lists=$scratch/lists" -o "Dir::Cache=$scratch/cache")
"${apt[@]}" update --error-on=any
(cd "$scratch" && "${apt[@]}" download libtensorflow-lite-dev)
dpkg-deb --extract "$scratch"/*.deb "$scratch/tflite"

g++ -std=c++17 -fsyntax-only -Wno-ignored-attributes -I runtime_ops/src \
  -isystem "$scratch/onnxruntime/include/onnxruntime/core/session" \
  -isystem "$scratch/tflite/usr/include" .ci/abi.cc
echo "Our declarations match the official headers."
