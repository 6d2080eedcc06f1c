#!/usr/bin/env bash
# `check` or `fix`, in the project's root, after ./dev has installed the tools.
set -euo pipefail

files() {
  git ls-files --cached --others --exclude-standard -- "$@" | while read -r file; do [ ! -f "$file" ] || echo "$file"; done
}

# Parsing the headers is most of clang-tidy's time, so it takes the build's unity files, then all that they leave out.
translation_units() {
  local units
  mapfile -t units < <(sed -n 's|^ *"file": ".*/\(build/.*/Unity/.*\.cxx\)".*|\1|p' build/compile_commands.json)
  [ ${#units[@]} -eq 0 ] || printf '%s\n' "${units[@]}"
  files '*.cpp' | while read -r file; do grep -qF "\"$PWD/$file\"" /dev/null "${units[@]}" || echo "$file"; done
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
cmake build >/dev/null # Picks up new files.
translation_units | xargs --max-args=1 --max-procs="$(nproc)" scripts/tidy.sh
echo "Lint passed"
