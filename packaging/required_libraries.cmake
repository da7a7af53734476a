# Finds the libraries that every build needs. One error names all that are missing, with the packages
# that have them, since under pip nobody sees the rest of CMake's output.

# require(FOUND NAME DEBIAN RHEL CONDA), where the last three are names of packages
macro(require found name debian rhel conda)
  if(NOT ${found})
    list(APPEND missing "${name}")
    string(APPEND missing_debian " ${debian}")
    string(APPEND missing_rhel " ${rhel}")
    string(APPEND missing_conda " ${conda}")
  endif()
endmacro()

find_package(PkgConfig)
find_package(ZLIB)
find_package(fmt QUIET)
find_package(nlohmann_json QUIET)
find_package(CLI11 QUIET)
if(PKG_CONFIG_FOUND)
  pkg_check_modules(ZSTD IMPORTED_TARGET libzstd)
  pkg_check_modules(SQLITE IMPORTED_TARGET sqlite3)
  pkg_check_modules(LIBDW IMPORTED_TARGET libdw)
  pkg_check_modules(LIBELF IMPORTED_TARGET libelf)  # libdw requires it
  pkg_check_modules(HWLOC IMPORTED_TARGET hwloc>=2)
endif()

require(PKG_CONFIG_FOUND pkg-config pkg-config pkgconf-pkg-config pkg-config)
require(ZLIB_FOUND zlib zlib1g-dev zlib-devel zlib)
require(fmt_FOUND fmt libfmt-dev fmt-devel fmt)
require(nlohmann_json_FOUND nlohmann-json nlohmann-json3-dev json-devel nlohmann_json)
require(CLI11_FOUND CLI11 libcli11-dev cli11-devel cli11)
require(ZSTD_FOUND zstd libzstd-dev libzstd-devel zstd)
require(SQLITE_FOUND SQLite libsqlite3-dev sqlite-devel libsqlite)
require(LIBDW_FOUND elfutils libdw-dev elfutils-devel "elfutils liblzma-devel")
require(HWLOC_FOUND "hwloc 2" libhwloc-dev hwloc-devel "libhwloc libxml2-devel")

if(missing)
  list(JOIN missing ", " missing)
  message(FATAL_ERROR
    "perfwrap cannot be built without: ${missing}. Install them with one of:\n"
    " apt-get install${missing_debian}\n"
    " dnf install${missing_rhel}\n"
    " conda install -c conda-forge${missing_conda}\n"
    "If they are outside the system's folders, add their prefix to CMAKE_PREFIX_PATH.")
endif()

# In fmt 12.2, <fmt/core.h> declares fmt::format only with this.
if(fmt_VERSION VERSION_GREATER_EQUAL 12)
  add_compile_definitions(FMT_DEPRECATED_HEAVY_CORE)
endif()
