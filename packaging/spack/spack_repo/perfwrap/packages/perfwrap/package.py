# Spack's own style: a star import of the directives, after the build system's.
# ruff: noqa: F403, F405, I001
import pathlib

from spack_repo.builtin.build_systems.cmake import CMakePackage

from spack.package import *


class Perfwrap(CMakePackage):
    """Explains why a parallel job is slow, and what to change."""

    # There is no published release, so the source is the checkout that this file stands in.
    git = pathlib.Path(__file__).resolve().parents[6].as_uri()

    license("MIT")

    version("main", branch="main")

    variant("papi", default=True, description="Record hardware counters")
    variant("otf2", default=True, description="Export traces to OTF2")

    requires("platform=linux", msg="perfwrap reads Linux's /proc")
    conflicts("%gcc@:11", msg="perfwrap needs C++20, as in gcc 12")

    depends_on("c", type="build")
    depends_on("cxx", type="build")
    depends_on("cmake@3.20:", type="build")
    depends_on("pkgconfig", type="build")
    depends_on("cli11@2.1:", type="build")
    depends_on("nlohmann-json@3.11:", type="build")

    depends_on("elfutils")
    depends_on("fmt@9:")
    depends_on("hwloc@2:")
    depends_on("sqlite")
    depends_on("zlib-api")
    depends_on("zstd")
    depends_on("papi", when="+papi")
    depends_on("otf2@3:", when="+otf2")

    sanity_check_is_file = ["bin/perfwrap", "lib/perfwrap/libperfwrap.so"]

    def cmake_args(self):
        return [
            self.define_from_variant("PERFWRAP_PAPI", "papi"),
            self.define_from_variant("PERFWRAP_OTF2", "otf2"),
            # Spack's Dear ImGui is not the version that the viewer is written for.
            self.define("PERFWRAP_VIEWER", False),
        ]

    def setup_run_environment(self, env):
        # The module is plain Python, so one copy serves every interpreter.
        for name in ("PYTHONPATH", "MATLABPATH", "OCTAVE_PATH"):
            env.prepend_path(name, self.prefix.share.perfwrap)

    def test_job(self):
        """record a job, and read its report"""
        perfwrap = Executable(self.prefix.bin.perfwrap)
        perfwrap("-o", "run", "sleep", "0.2")
        assert '"workers"' in perfwrap("report", "run", "--format", "json", output=str)
