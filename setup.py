"""Compiles the engine. Everything else is in pyproject.toml."""

import multiprocessing
import os
import sys
import sysconfig
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

# PRUNUS_CHECKED=1 builds with bounds checks and sanitizers; see .ci/sanitize.
CHECKED = os.environ.get("PRUNUS_CHECKED") == "1"
STABLE_ABI = not sysconfig.get_config_var("Py_GIL_DISABLED")

# Fused multiply-add would make results differ between processors.
if sys.platform == "win32":
    compile_args = ["/O2", "/fp:precise", "/D_USE_MATH_DEFINES", "/D__builtin_prefetch=(void)"]
else:
    compile_args = ["-O3", "-g0", "-ffp-contract=off", "-fno-math-errno", "-fno-wrapv"]
    compile_args.append("-fno-trapping-math")
link_args = []
if CHECKED:
    link_args = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
    compile_args += ["-O1", "-g", *link_args]

extensions = [
    Extension(
        ".".join(source.with_suffix("").parts[1:]),
        [source.as_posix()],
        extra_compile_args=compile_args,
        extra_link_args=link_args,
        define_macros=[("Py_LIMITED_API", "0x030B0000")] if STABLE_ABI else [],
        py_limited_api=STABLE_ABI,
    )
    for source in sorted(Path("src/prunus/_engine").rglob("*.pyx"))
]
build = "build/checked" if CHECKED else "build"

setup(
    ext_modules=cythonize(
        extensions,
        build_dir=f"{build}/c",
        include_path=["src"],
        # Elsewhere, worker processes would start by running this file again.
        nthreads=os.cpu_count() if multiprocessing.get_start_method() == "fork" else 0,
        compiler_directives={
            "language_level": 3,
            "boundscheck": CHECKED,
            "initializedcheck": CHECKED,
            "wraparound": False,
            "cdivision": True,
            "auto_pickle": False,
        },
    ),
    options={
        "build": {"build_base": build},
        "build_ext": {"parallel": os.cpu_count()},
        "bdist_wheel": {"py_limited_api": "cp311"} if STABLE_ABI else {},
    },
)
