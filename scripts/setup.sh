# shellcheck shell=bash
# Installs what is missing. Sourced by ./dev, in the project's root.

install_packages() {
  if ! command -v dpkg-query >/dev/null; then
    echo "This is not Debian or Ubuntu; assuming that the equivalents of these are installed: $*" >&2
    return
  fi
  local package missing=() as_root=()
  for package in "$@"; do
    [[ $(dpkg-query --show --showformat='${Status}' "$package" 2>/dev/null) == *" installed" ]] || missing+=("$package")
  done
  [ ${#missing[@]} -gt 0 ] || return 0
  [ "$(id -u)" -eq 0 ] || as_root=(sudo)
  echo "Installing ${missing[*]}"
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

ensure_venv() {
  [ ! -x .venv/bin/pip ] || return 0
  python3 -c 'import ensurepip' 2>/dev/null || install_packages python3 python3-venv ca-certificates
  python3 -m venv .venv
}

# Arguments are distributions, perhaps with ==version.
ensure_distributions() {
  ensure_venv
  .venv/bin/pip install --quiet --no-index "$@" 2>/dev/null && return
  echo "Installing $* into .venv"
  .venv/bin/pip install --quiet "$@"
}

ensure_python() {
  ensure_venv
  # Without a GPU, the CPU build saves gigabytes. Where its index is out of reach, the usual build serves too.
  if ! compgen -G '.venv/lib/*/site-packages/torch-*.dist-info' >/dev/null && [ ! -e /dev/nvidiactl ]; then
    echo "Looking for the CPU build of PyTorch"
    .venv/bin/pip install --quiet --retries 0 --timeout 10 --no-deps \
      --index-url https://download.pytorch.org/whl/cpu torch 2>/dev/null || true
  fi
  ensure_distributions torch numpy "$@"
}

ensure_linters() {
  install_packages git shellcheck
  # Each release of these formats and warns differently, so the version is fixed where it can be had.
  # From 22 on, clang-tidy skips system headers, which makes it five times as fast.
  install_packages clang-format-14 || install_packages clang-format
  install_packages clang-tidy-22 || install_packages clang-tidy
  ensure_distributions ruff==0.17.8 mypy==2.5.0
}

configure() {
  install_packages ccache cmake g++ git ninja-build libboost-dev libcli11-dev libfmt-dev libgmock-dev libgtest-dev \
    libxxhash-dev libyaml-cpp-dev nlohmann-json3-dev
  if [ -f build/build.ninja ] || [ -f build/Makefile ]; then return; fi
  # Relative paths let clones share the compiler's cache.
  local options=(-G Ninja "-DCMAKE_CXX_COMPILER_LAUNCHER=env;CCACHE_BASEDIR=$PWD;ccache" "-DKERNEL_GATE_WERROR=${CI:-OFF}")
  local toolkit=${CUDA_HOME:-/usr/local/cuda}
  if [ ! -e "$toolkit/include/cupti.h" ] && [ ! -e "$toolkit/extras/CUPTI/include/cupti.h" ]; then
    ensure_venv
    echo "No CUDA Toolkit; taking CUPTI's headers from NVIDIA's wheels"
    .venv/bin/pip install --quiet --no-deps --target build/cuda-wheels \
      'nvidia-cuda-cupti==13.0.*' 'nvidia-cuda-runtime==13.0.*' 'nvidia-cuda-crt==13.0.*' &&
      options+=("-DKERNEL_GATE_CUDA_WHEELS=$PWD/build/cuda-wheels")
  fi
  cmake -S . -B build "${options[@]}"
}
