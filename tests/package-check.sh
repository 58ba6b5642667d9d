#!/usr/bin/env bash
# Installs graphloader outside the checkout in each way that users do, and runs the examples on it.
# It needs `scripts/build cuda` first.
set -euo pipefail
root=$(realpath "$(dirname "$0")/..")
python=${PYTHON:-$root/.venv/bin/python}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp -r "$root/examples" "$work"
cd "$work"

install_and_train() {
  local site=$work/$1
  shift
  "$python" -m pip install -q --no-deps --no-build-isolation --target "$site" "$@"
  PYTHONPATH=$site "$python" -c "import graphloader as gl; print(gl.info()); assert '$site' in gl.__file__"
  PYTHONPATH=$site "$python" examples/train_sage.py --epochs 2 2>progress.log | grep 'test accuracy: 0.[89]'
}

echo "-- the C++ package"
cmake --install "$root/build/cuda" --prefix prefix >/dev/null
torch=$("$python" -c 'import torch; print(torch.__path__[0])')
cmake -S examples/cpp -B cpp -G Ninja --log-level=WARNING -DCMAKE_PREFIX_PATH="$work/prefix;$torch"
cmake --build cpp
cpp/sample | diff - <(printf 'batch 0: 0 2 1 4 3\nbatch 1: 3 5\n')
cpp/feed_libtorch

echo "-- a wheel, built from the source distribution"
"$python" -m build --no-isolation --outdir dist "$root" >build.log || { cat build.log; exit 1; }
install_and_train from-wheel dist/*.whl

echo "-- a git URL, without CUDA"
install_and_train from-git "git+file://$root" --config-settings=cmake.define.GRAPH_CUDA=OFF
