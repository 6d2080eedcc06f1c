#!/usr/bin/env bash
# Gates two changes to examples/rmsnorm in a scratch repository. Fails unless the gate gets both right.
set -euo pipefail
project=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

cp -r "$project/examples/rmsnorm/." "$scratch"
cd "$scratch"
git init --quiet --initial-branch=main
git add --all
git -c user.name=demo -c user.email=demo@example.invalid -c commit.gpgsign=false commit --quiet --no-verify -m "Add RMSNorm"

# Arguments: a title, a sed script that makes the change, and the exit status that the gate should give.
gate_change() {
  printf '\n== %s\n\n' "$1"
  git checkout --quiet -- .
  sed -i "$2" rmsnorm.py
  git --no-pager diff --no-ext-diff --no-color --unified=0 | tail -n +6
  printf '\n$ kernel-gate run\n'
  local status=0
  "$project/build/kernel-gate" run --python "$project/.venv/bin/python" || status=$?
  echo "Exit status $status"
  [ "$status" -eq "$3" ]
}

gate_change "A harmless change" 's/mean_square/variance/' 0
gate_change "A regression: the same result, through float64" 's/(x \* x)\.mean(\(.*\))/(x * x).double().mean(\1).to(x.dtype)/' 1
