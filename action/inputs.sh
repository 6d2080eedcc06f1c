# shellcheck shell=bash
# Reads the action's inputs, which are all text.

refuse() {
  echo "::error title=kernel-gate::$1"
  exit 2
}

# Arguments: an input's name, its value, and what an empty one means.
is_on() {
  local value=${2:-$3}
  case ${value,,} in
    true | yes | on | 1) return 0 ;;
    false | no | off | 0) return 1 ;;
    *) refuse "The input $1 must be true or false." ;;
  esac
}

# Prints the lines of its argument that are not blank, trimmed.
lines_of() {
  sed -e 's/^[[:space:]]*//' -e 's/[[:space:]]*$//' -e '/^$/d' <<<"$1"
}
