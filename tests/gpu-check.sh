#!/usr/bin/env bash
# Builds, checks and times graphloader on a GPU, offline and within nine minutes:
#
#   tests/gpu-check.sh [--out FOLDER] [--profile] [--rehearse] [STEP...]
#
#   --out       where summary.txt and a log for each step go (default: build/gpu/report)
#   --profile   runs `build` and `profile`, which puts a few batches under ncu
#   --rehearse  puts the GPU's work on the CPU and a small graph, to try this script out
#
# The steps are build, tests, bench, train, sanitize and kernels. One that fails does not stop the
# rest. Without `build`, they use what it left in build/gpu, or else PYTHONPATH.
#
# It needs nvcc, compute-sanitizer, CMake, and a python3 (or $PYTHON) with torch, NumPy, SciPy, tqdm,
# pyarrow, pytest, pytest-timeout, pybind11 and scikit-build-core. The drop-in's tests also need PyG,
# and `kernels` GoogleTest. $TRAINING_DATA is the example's --data.
set -uo pipefail
script=$(realpath "$0")
out=$(dirname "$script")/../build/gpu/report
steps=(build tests bench train sanitize kernels)
# The most seconds that a step may take. Each leaves what it does not use to the later ones.
declare -A limits=([build]=210 [tests]=150 [bench]=100 [train]=60 [sanitize]=120 [kernels]=180
  [profile]=330)
total_seconds=540

# Runs a command, and fails the step at its end if the command does.
attempt() { echo "\$ $*"; "$@" || failed=1; }

# under TOOL OPTION... -- COMMAND...
under() {
  local tool=()
  while [ "$1" != -- ]; do tool+=("$1"); shift; done
  [ "$DEVICE" = cuda ] || tool=()
  "${tool[@]}" "${@:2}"
}

sanitized() { under compute-sanitizer --tool "$1" --error-exitcode 1 --report-api-errors no -- "${@:2}"; }

# Prints a command's output in one piece, so that several can run at once.
whole() {
  local text status
  text=$("$@" 2>&1)
  status=$?
  printf '$ %s\n%s\n' "$*" "$text"
  return $status
}

wait_for_all() { for job in "$@"; do wait "$job" || failed=1; done; }

# A run that hangs is interrupted just before its step ends, and so still reports.
gpu_tests=(timeout --foreground -s INT $((${STEP_SECONDS:-20} - 10)) "${PYTHON:-python3}" -m pytest
  -q -m gpu -p no:cacheprovider --tb=short)

make_workload() {
  [ -f "$WORKLOAD/train.npy" ] ||
    flock build/gpu/workload.lock bash -c '[ -f "$2/train.npy" ] || "$0" benchmarks/workload.py "$@"' \
      "$PYTHON" "${WORKLOAD##*/}" "$WORKLOAD"
}

step_build() {
  attempt "$PYTHON" -m pip install --no-index --no-deps --no-build-isolation --upgrade --verbose \
    --target build/gpu/site --config-settings=build-dir=build/gpu/cmake .
  attempt "$PYTHON" -c 'import graphloader as gl; print(">", gl.info())'
}

step_tests() {
  local file files jobs=()
  # Without a GPU, the tests would all be skipped, and pass.
  [ "$DEVICE" = cpu ] || "$PYTHON" -c 'import torch; torch.ones(1, device="cuda")' || return
  attempt "${gpu_tests[@]}" --collect-only --continue-on-collection-errors >build/gpu/collected
  grep -v :: build/gpu/collected
  files=$(sed -n 's/^\(tests[^:]*\)::.*/\1/p' build/gpu/collected | sort -u)
  # A fault in a kernel spoils its process, so each file has its own.
  for file in $files; do
    whole "${gpu_tests[@]}" "$file" &
    jobs+=($!)
    [ "$DEVICE" = cuda ] || wait_for_all "${jobs[-1]}"
  done
  # Checked mode also allocates and hands over without torch's help.
  GRAPHLOADER_DEBUG=1 whole "${gpu_tests[@]}" tests/python/test_{determinism,gpu}.py \
    -k 'stream_version or placement' &
  wait_for_all "${jobs[@]}" $!
}

step_bench() { make_workload && attempt "$PYTHON" benchmarks/gpu.py "$WORKLOAD" "${bench_options[@]}"; }

step_train() {
  attempt "$PYTHON" examples/train_sage.py --device "$DEVICE" --epochs 3 \
    ${TRAINING_DATA:+--data "$TRAINING_DATA"}
  attempt "$PYTHON" examples/layerwise_inference.py --device "$DEVICE"
  attempt "$PYTHON" tests/full_hop.py
}

step_sanitize() {
  local tool jobs=()
  for tool in memcheck initcheck; do
    # Without torch's cache, each array is an allocation whose bounds the tool knows.
    PYTORCH_NO_CUDA_MEMORY_CACHING=1 whole sanitized "$tool" "${gpu_tests[@]:5}" \
      tests/python/test_{determinism,gpu,rows}.py -k 'stream_version or placement or reported' &
    jobs+=($!)
  done
  wait_for_all "${jobs[@]}"
}

step_kernels() {
  local filter='*Cuda/*'
  [ "$DEVICE" = cuda ] || filter='*ArrayTest*:-*Cuda/*'
  if [ -z "${GRAPH_TESTS:-}" ]; then
    [ -d /usr/include/gtest ] || { echo "> there is no GoogleTest"; exit 77; }
    cmake -S . -B build/gpu/kernels -DGRAPH_TESTS=ON &&
      cmake --build build/gpu/kernels --parallel "$(nproc)" --target graph_tests || return
  fi
  attempt sanitized memcheck "${GRAPH_TESTS:-build/gpu/kernels/tests/cpp/graph_tests}" \
    --gtest_brief=1 --gtest_also_run_disabled_tests --gtest_filter="$filter"
}

step_profile() {
  make_workload || return
  attempt under ncu --clock-control none --set full --profile-from-start off --launch-count 60 \
    --kernel-name-base demangled --kernel-name regex:graph:: --force-overwrite \
    --export "$REPORT/kernels" -- "$PYTHON" benchmarks/gpu.py "$WORKLOAD" --profile "${bench_options[@]}"
  [ "$DEVICE" = cuda ] || return 0
  ncu --import "$REPORT/kernels.ncu-rep" --page details | tee build/gpu/details || return
  awk '/Context [0-9]+, Stream/ { name = $0; gsub(/graph::detail::|^ *void /, "", name) }
    $1 == "Duration" { print ">", $3, $2, substr(name, 1, 90) }' build/gpu/details
}

if [ "${1:-}" = --step ]; then
  failed=0
  bench_options=(--device "$DEVICE")
  [ "$DEVICE" = cuda ] || { gpu_tests+=(--rehearse); bench_options+=(--batches 3); }
  "step_$2" && exit $failed
  exit 1
fi

export DEVICE=cuda WORKLOAD=build/products
given=()
while [ $# -gt 0 ]; do
  case $1 in
    --out) out=${2:?--out needs a folder}; shift ;;
    --profile) steps=(build profile) ;;
    --rehearse) DEVICE=cpu WORKLOAD=build/arxiv ;;
    *)
      [ -n "${limits[$1]:-}" ] || { sed -n '2,/^set /s/^# \?//p' "$script" >&2; exit 2; }
      given+=("$1")
      ;;
  esac
  shift
done
[ ${#given[@]} = 0 ] || steps=("${given[@]}")
mkdir -p "$out" && REPORT=$(realpath "$out") && cd "$(dirname "$script")/.." && mkdir -p build/gpu || exit
export REPORT PYTHON=${PYTHON:-python3} PYTHONUNBUFFERED=1 TQDM_DISABLE=1
export PYTHONPATH=$PWD/build/gpu/site${PYTHONPATH:+:$PYTHONPATH}

say() { echo "$*" | tee -a "$REPORT/summary.txt"; }
: >"$REPORT/summary.txt"
if [ "$DEVICE" = cuda ]; then
  say "$(nvidia-smi --query-gpu=name,driver_version --format=csv,noheader 2>&1), $(nproc) cores"
  # Compiling for this GPU alone halves the build.
  capability=$(nvidia-smi --id=0 --query-gpu=compute_cap --format=csv,noheader 2>/dev/null) &&
    export CUDAARCHS=${CUDAARCHS:-${capability/./}-real}
else
  say "A rehearsal on the CPU: nothing below has run on a GPU."
fi
# The graph is generated during the build.
[[ " ${steps[*]} " != *" build "*@(bench|profile)* ]] || make_workload >build/gpu/workload.log 2>&1 &

status=0
for step in "${steps[@]}"; do
  start=$SECONDS log=$REPORT/$step.log
  seconds=$((total_seconds - start < limits[$step] ? total_seconds - start : limits[$step]))
  [ "$DEVICE" = cuda ] || seconds=3600
  if [ $seconds -le 15 ]; then
    say "$step: NOT RUN, for lack of time"
    status=1
    continue
  fi
  STEP_SECONDS=$seconds timeout -k 3 $((seconds - 3)) "$script" --step "$step" >"$log" 2>&1
  case $? in
    0) result=passed ;;
    77) result=skipped ;;
    124 | 137) result="OUT OF TIME" status=1 ;;
    *) result=FAILED status=1 ;;
  esac
  say "$step: $result in $((SECONDS - start)) s"
  {
    grep -E '^(> |target|test accuracy)' "$log" | head -40
    grep -E '^(FAILED|ERROR) |ERROR SUMMARY' "$log" | head -8
    grep -E ' in [0-9.]+s\b' "$log" | grep -oE '[0-9]+ (passed|failed|skipped|error)' |
      awk '{ count[$2] += $1 } END { for (kind in count) printf "%d %s; ", count[kind], kind }' |
      sed 's/; $/\n/'
    [[ $result != [A-Z]* ]] || tail -3 "$log"
  } | cut -c1-200 | sed 's/^\(> \)\?/    /' | tee -a "$REPORT/summary.txt"
done
say "$SECONDS s in all"
exit $status
