#!/usr/bin/env bash
# `check` or `fix`, in the project's root, after ./dev has installed the tools.
set -euo pipefail

files() {
  git ls-files --cached --others --exclude-standard -- "$@" | while read -r file; do [ ! -f "$file" ] || echo "$file"; done
}

clang_format=$(command -v clang-format-14 || command -v clang-format)
mapfile -t cpp_files < <(files '*.cpp' '*.hpp' '*.cu' '*.cuh')

if [ "$1" = fix ]; then
  "$clang_format" -i "${cpp_files[@]}"
  .venv/bin/ruff format --quiet .
  .venv/bin/ruff check --quiet --fix .
  exit
fi

"$clang_format" --dry-run --Werror "${cpp_files[@]}"
.venv/bin/ruff format --check .
.venv/bin/ruff check .
.venv/bin/mypy
files '*.sh' dev .ci/run | xargs shellcheck --external-sources
! command -v actionlint >/dev/null || files '*/workflows/*.yml' | xargs actionlint
# Unlike the build, clang-tidy takes each file alone, which also shows that it compiles alone.
cmake -S . -B build/lint -G Ninja -DCMAKE_UNITY_BUILD=OFF "-DKERNEL_GATE_CUDA_WHEELS=$PWD/build/cuda-wheels" >/dev/null
files '*.cpp' | xargs --max-args=1 --max-procs="$(nproc)" scripts/tidy.sh
echo "Lint passed"
