#!/usr/bin/env bash
# Installs graphloader outside the checkout in each way that users do, and uses what was installed.
# It leaves the wheel in build/dist. Where there is nvcc, hiding it needs user namespaces.
set -euo pipefail
root=$(realpath "$(dirname "$0")/..")
python=${PYTHON:-$root/.venv/bin/python}
unset PYTHONPATH
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp -r "$root/examples" "$root/tests/typed_usage.py" "$work"
cd "$work"

step() { echo "-- $1 (${SECONDS}s so far)"; }

# "${no_toolkit[@]}" COMMAND... sees an empty folder in place of the CUDA toolkit.
no_toolkit=() built_with_cuda=False
if command -v nvcc >/dev/null; then
  toolkit=$(nvcc --dryrun -c none.cu 2>&1 | sed -n 's/^#\$ TOP=//p')
  no_toolkit=(unshare --map-root-user --mount
    sh -c 'mount -t tmpfs none "$0" && exec "$@"' "$(realpath "$toolkit")")
  built_with_cuda=True
fi

# install_and_train SITE HAS_CUDA PIP_ARGUMENT...
install_and_train() {
  local site=$work/$1
  "${no_toolkit[@]}" "$root/scripts/cached" "$python" -m pip install -q --no-deps --no-cache-dir \
    --target "$site" "${@:3}"
  PYTHONPATH=$site "${no_toolkit[@]}" "$python" -c "
import importlib.metadata, graphloader as gl
print(gl.info())
assert gl.__file__.startswith('$site') and bool(gl.info()['cuda']) is $2
assert importlib.metadata.version('graphloader') == gl.__version__"
  PYTHONPATH=$site "${no_toolkit[@]}" "$python" examples/train_sage.py --epochs 2 --device cpu \
    2>progress.log | grep 'test accuracy: 0.[89]' || { cat progress.log; exit 1; }
}

# build_and_sample FOLDER PREFIXES
build_and_sample() {
  cmake -S examples/cpp -B "$1" -G Ninja -DCMAKE_PREFIX_PATH="$2" >/dev/null
  cmake --build "$1"
  "$1/sample" | diff - <(printf 'batch 0: 0 2 1 4 3\nbatch 1: 3 5\n')
}

step "the source distribution, and a wheel built from it"
"$root/scripts/wheel"
wheel=$(echo "$root"/build/dist/*.whl) sdist=$(echo "$root"/build/dist/*.tar.gz)

step "the wheel, without a toolkit"
install_and_train from-wheel $built_with_cuda "$wheel"
PYTHONPATH=from-wheel from-wheel/bin/graphloader info >/dev/null
needed=$(readelf -d from-wheel/graphloader/_core.*.so | sed -n 's/.*(NEEDED).*\[\(.*\)\]/\1/p')
echo "it needs" $needed
if grep -vE '^(ld-linux.*|lib(c|m|dl|rt|pthread|gcc_s|stdc\+\+))\.so' <<<"$needed"; then
  echo "The extension may need only the C and C++ runtimes." >&2
  exit 1
fi

step "licence and metadata"
cmp "$root/LICENSE" from-wheel/graphloader-*.dist-info/licenses/LICENSE
cmp "$root/third_party/dlpack/LICENSE" from-wheel/graphloader-*.dist-info/licenses/third_party/dlpack/LICENSE
tar -xf "$sdist"
cmp "$root/LICENSE" graphloader-*/LICENSE
for metadata in from-wheel/graphloader-*.dist-info/METADATA graphloader-*/PKG-INFO; do
  for line in 'License-Expression: MIT AND Apache-2.0' 'Requires-Dist: torch>=2.3' '# graphloader'; do
    grep -qx "$line" "$metadata" || { echo "$metadata lacks '$line'" >&2; exit 1; }
  done
done

step "type information"
PYTHONPATH=from-wheel "$python" -m mypy --strict --cache-dir "$root/build/mypy-user" typed_usage.py

step "C++, against the wheel"
build_and_sample cpp-wheel "$work/from-wheel/graphloader"

step "C++, against cmake --install, with LibTorch"
"$root/scripts/build" cuda graph >/dev/null
cmake --install "$root/build/cuda" --prefix prefix >/dev/null
build_and_sample cpp "$work/prefix;$("$python" -c 'import torch; print(torch.__path__[0])')"
cpp/feed_libtorch

step "the source distribution, without nvcc"
install_and_train from-sdist False "$sdist"

step "a git URL, without nvcc"
install_and_train from-git False --no-build-isolation "git+file://$root"
