#!/usr/bin/env bash
# Turns the action's inputs, given as GATE_* variables, into one command.
set -euo pipefail
# shellcheck source=action/inputs.sh
source "$(dirname "${BASH_SOURCE[0]}")/inputs.sh"

flags=()
# Arguments are flags, each with a variable of its name.
pass_on() {
  local flag variable value
  for flag in "$@"; do
    variable=GATE_${flag^^}
    variable=${variable//-/_}
    value=$(lines_of "${!variable}")
    [ -z "$value" ] || flags+=("--$flag=$value")
  done
}

# Arguments are a flag and its values.
pass_each_line() {
  local line
  while IFS= read -r line; do flags+=("--$1=$line"); done < <(lines_of "$2")
}

mapfile -t results < <(lines_of "$GATE_RESULT")
pass_on comment
if [ ${#results[@]} -gt 0 ] && [ "$GITHUB_EVENT_NAME" = workflow_run ]; then
  exec "$GATE_PROGRAM" comment "${flags[@]}" -- "${results[@]}"
fi

pass_on runtimes batch-sizes dtypes threads device config block-above budget python base shard gpu-shards leg upload
[[ $GATE_WORKLOAD == *$'\n'* ]] || GATE_WORKLOAD=${GATE_WORKLOAD//,/$'\n'}
pass_each_line workload "$GATE_WORKLOAD"
if is_on strict "$GATE_STRICT" false; then flags+=(--strict); fi
if is_on audit "$GATE_AUDIT" false; then flags+=(--audit); fi
reports=$(mktemp -d "$RUNNER_TEMP/kernel-gate.XXXXXX")
steps=("$RUNNER_TEMP"/kernel-gate.*) # So far in this job, each with its own comment.
flags+=("--step=${#steps[@]}" "--json=$reports/result.json" "--markdown=$reports/report.md")
flags+=("--html=$reports/report.html" "--junit=$reports/junit.xml")

# In a container job the checkout belongs to another user, and git would refuse it.
settings=$reports/gitconfig
for earlier in "${XDG_CONFIG_HOME:-$HOME/.config}/git/config" "${GIT_CONFIG_GLOBAL:-$HOME/.gitconfig}"; do
  printf '[include]\npath = "%s"\n' "$earlier" >>"$settings"
done
printf '[safe]\ndirectory = *\n' >>"$settings"
export GIT_CONFIG_GLOBAL=$settings

[ ${#results[@]} -eq 0 ] || exec "$GATE_PROGRAM" merge "${flags[@]}" -- "${results[@]}"
pass_on command on
pass_each_line base-with "$GATE_BASE_WITH"
pass_each_line head-with "$GATE_HEAD_WITH"
exec "$GATE_PROGRAM" run "${flags[@]}"
