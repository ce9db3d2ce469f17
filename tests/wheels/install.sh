#!/usr/bin/env bash
# Usage: install.sh PYTHON FOLDER. It takes 1.1 GiB, and needs no GPU.
set -euo pipefail
install() {
  "$python" -m pip install -q --disable-pip-version-check --no-deps --no-compile \
    --only-binary :all: --target "$folder/$1" "${@:2}"
}
python=$1 folder=$2

install common nvmath-python==1.1.0 "cuda-bindings==12.9.*" cuda-core cuda-pathfinder \
  nvidia-cufft-cu12 nvidia-nvjitlink-cu12 &
common=$!
install cupy-14.2 cupy-cuda12x==14.2.0
install cupy-14.3 cupy-cuda12x==14.3.0
wait $common
