# shellcheck shell=bash
# Sourced by examples/demo, tests/run and .ci/run: installs Debian packages and builds the project.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build=${PERFWRAP_BUILD:-$root/build}

library_packages=(libcli11-dev libdw-dev libfmt-dev libhwloc-dev libpapi-dev libsqlite3-dev
  libzstd-dev nlohmann-json3-dev zlib1g-dev)

# shellcheck disable=SC2034 # read by the scripts that source this
demo_packages=(g++ cmake ninja-build pkg-config "${library_packages[@]}" libopenmpi-dev openmpi-bin)

# shellcheck disable=SC2034
viewer_packages=(libimgui-dev libstb-dev libglfw3-dev libgl-dev libgl1-mesa-dri libglx-mesa0
  fonts-dejavu-core)

# shellcheck disable=SC2034
example_packages=(libmpich-dev mpich python3 python3-mpi4py python3-numpy libopenblas0-pthread octave
  octave-parallel python3-gensim python3-joblib python3-torch lammps)

# Installs those of the packages that are missing. Without root or sudo it names them and fails.
install_packages() {
  if ! command -v dpkg-query >/dev/null; then
    echo "This is not Debian or Ubuntu. If the build fails, install your system's forms of: $*" >&2
    return
  fi
  local package missing=() as_root=()
  for package in "$@"; do
    [[ $(dpkg-query --show --showformat='${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  if ((EUID != 0)); then
    as_root=(sudo)
    if ! sudo -n true 2>/dev/null && ! { [[ -t 0 ]] && command -v sudo >/dev/null && sudo -v; }; then
      echo "Packages are missing, and installing them needs root. Ask an administrator to run:" >&2
      echo "  apt-get install ${missing[*]}" >&2
      return 1
    fi
  fi
  echo "Installing ${missing[*]}" >&2
  quietly "${as_root[@]}" apt-get update
  quietly "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install --yes --no-install-recommends "${missing[@]}"
}

# Runs a command, and shows its output only if it fails.
quietly() {
  local output
  output=$("$@" 2>&1) || { echo "$output" >&2; return 1; }
}

# Arguments are CMake's. A folder that is configured already keeps its generator.
configure_project() {
  local generator=()
  [[ -e $build/CMakeCache.txt ]] || generator=(-G Ninja)
  echo "Building in $build" >&2
  quietly cmake -S "$root" -B "$build" "${generator[@]}" "$@"
}

build_project() {
  configure_project "$@"
  quietly cmake --build "$build" --parallel "$(nproc)"
}

# Builds the analysis, its unit tests and the fuzzer under the sanitizers, in a folder of their own,
# which is $build from then on.
build_sanitized() {
  install_packages "${demo_packages[@]}" clang libclang-rt-dev libgtest-dev
  build=$build/sanitized
  build_project -DPERFWRAP_SANITIZE=ON -DPERFWRAP_VIEWER=OFF -DPERFWRAP_OTF2=OFF \
    -DCMAKE_BUILD_TYPE=Sanitized -DCMAKE_C_COMPILER=clang -DCMAKE_CXX_COMPILER=clang++
}
