"""Writes jobs into a folder, and compiles those in C++."""

import subprocess
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from . import cpp_runtime
from .emit_cpp import cpp_source
from .emit_python import python_files
from .plan import CORES, Plan

COMPILER = ["g++", "-std=c++17", "-O2", "-g", "-pthread"]


@dataclass
class Job:
    plan: Plan
    folder: Path
    command: list[str]


def seed_folder(folder: Path, seed: int) -> Path:
    return folder / f"seed-{seed}"


def build_runtime(runtime: Path) -> None:
    runtime.mkdir(parents=True, exist_ok=True)
    (runtime / "runtime.h").write_text(cpp_runtime.HEADER)
    (runtime / "runtime.cpp").write_text(cpp_runtime.SOURCE)
    subprocess.run([*COMPILER, "-c", "runtime.cpp"], cwd=runtime, check=True)


def build_job(plan: Plan, folder: Path, runtime: Path) -> Job:
    folder.mkdir(parents=True, exist_ok=True)
    if plan.is_python:
        for name, text in python_files(plan).items():
            (folder / name).write_text(text)
        return Job(plan, folder, ["/usr/bin/python3", "-B", str(folder / "job.py")])
    (folder / "job.cpp").write_text(cpp_source(plan))
    inputs = [f"-I{runtime}", "job.cpp", str(runtime / "runtime.o")]
    subprocess.run([*COMPILER, *inputs, "-o", "job"], cwd=folder, check=True)
    return Job(plan, folder, [str(folder / "job")])


def build_jobs(plans: list[Plan], folder: Path) -> list[Job]:
    """Gives each job a folder of its own inside `folder`, which is an absolute path."""
    runtime = folder / "runtime"
    if not all(plan.is_python for plan in plans):
        build_runtime(runtime)

    def build(plan: Plan) -> Job:
        return build_job(plan, seed_folder(folder, plan.seed), runtime)

    with ThreadPoolExecutor(CORES) as pool:
        return list(pool.map(build, plans))
