#!/usr/bin/env bash
# Checks and times graphloader on a GPU, offline: tests/gpu-check.sh [STEP...]
# Steps: build, compare, sanitize, train, bench, kernels. Each is sized to fit ten minutes, and those
# up to `bench` use what `build` left in build/gpu. Needs nvcc, compute-sanitizer, CMake, and a python3
# with torch, NumPy, SciPy, tqdm, pytest, pytest-timeout, pybind11 and scikit-build-core. `kernels`
# needs GoogleTest too.
set -euo pipefail
cd "$(dirname "$0")/.."
python=${PYTHON:-python3}
export PYTHONPATH=$PWD/build/gpu/site PYTHONUNBUFFERED=1
core_tests=(tests/python/test_{determinism,dtypes,gpu,lifetime,loader,rows,uniform,widen}.py
  tests/python/distributed)

require_gpu() {
  "$python" -c '
import graphloader as gl, torch
print(gl.info())
assert gl.info()["gpus"], "there is no GPU, or the build has no CUDA"
print(torch.cuda.get_device_name())'
}

step_build() {
  "$python" -m pip install --no-index --no-deps --no-build-isolation --upgrade \
    --target build/gpu/site --config-settings=build-dir=build/gpu/cmake .
}

step_compare() {
  require_gpu
  "$python" -m pytest -q -m gpu "${core_tests[@]}"
  # Checked mode also allocates and hands over without torch's help.
  GRAPHLOADER_DEBUG=1 "$python" -m pytest -q -m gpu tests/python/test_{determinism,gpu}.py \
    -k 'stream_version or placement'
}

step_sanitize() {
  require_gpu
  # Without torch's cache, each array is an allocation whose bounds the tool knows.
  for tool in memcheck initcheck; do
    PYTORCH_NO_CUDA_MEMORY_CACHING=1 compute-sanitizer --tool "$tool" --error-exitcode 1 \
      --report-api-errors no "$python" -m pytest -q -m gpu \
      tests/python/test_{determinism,gpu,rows}.py \
      -k 'stream_version or placement or reported'
  done
}

step_train() {
  require_gpu
  "$python" examples/train_sage.py --device cuda
  "$python" examples/layerwise_inference.py --device cuda
  "$python" tests/full_hop.py
}

step_bench() {
  require_gpu
  [ -f build/products/train.npy ] || "$python" benchmarks/workload.py products build/products
  "$python" benchmarks/gpu.py build/products
}

step_kernels() {
  cmake -S . -B build/gpu/kernels -DGRAPH_TESTS=ON
  cmake --build build/gpu/kernels --parallel "$(nproc)" --target graph_tests
  for tool in memcheck initcheck; do
    compute-sanitizer --tool "$tool" --error-exitcode 1 --report-api-errors no \
      build/gpu/kernels/tests/cpp/graph_tests --gtest_also_run_disabled_tests --gtest_filter='*Cuda/*'
  done
}

[ $# -gt 0 ] || set -- build compare sanitize train bench kernels
for step; do
  echo "== $step"
  "step_$step"
done
