"""The script that fetches NVIDIA's programs. Its client and its channel are stand-ins, so nothing is downloaded."""

import os
import subprocess
import sys

from support.command import ROOT, CommandTest

# Runs the script with no toolkit in sight and with a client that serves the pinned packages, or altered ones.
DRIVER = """
import sys, time, types
from pathlib import Path
import fetch_toolkit

behaviour = sys.argv.pop(1)

class Gateway:
    def __init__(self, cache_dir):
        pass

    async def query(self, channels, platforms, specs, recursive):
        rows = [line.split() for line in (fetch_toolkit.HERE / "toolkit.txt").read_text().splitlines()[1:]]
        alter = (lambda digest: digest[::-1]) if behaviour == "altered" else (lambda digest: digest)
        return [[types.SimpleNamespace(part=row[0], sha256=alter(bytes.fromhex(row[-1]))) for row in rows]]

async def install(records, target_prefix, **options):
    with open("installs", "a") as log:
        print(records[0].part, file=log)
    (target_prefix / "bin").mkdir(parents=True)
    (target_prefix / "bin" / records[0].part).touch(mode=0o755)
    time.sleep(0.3)
    if behaviour == "interrupted":
        raise OSError("the connection was lost")
    (target_prefix / "targets/x86_64-linux/include").mkdir(parents=True)
    (target_prefix / "targets/x86_64-linux/include/cuda_runtime_api.h").write_text("#define CUDART_VERSION  13000")
    for name in fetch_toolkit.LIBRARY_HEADERS:
        (target_prefix / "targets/x86_64-linux/include" / name).touch()

sys.modules["rattler"] = types.SimpleNamespace(Gateway=Gateway, install=install, __spec__=None)
fetch_toolkit.USUAL_TOOLKIT = "/nonexistent"
fetch_toolkit.platform.machine = lambda: "x86_64"
fetch_toolkit.main()
"""


class Fetch(CommandTest):
    def start(self, channel="sound", *options):
        environment = {"PATH": str(self.folder / "bin"), "XDG_CACHE_HOME": str(self.folder / "my cache")}
        return subprocess.Popen(
            [sys.executable, "-B", "-c", DRIVER, channel, *options],
            cwd=self.folder,
            env=environment | {"PYTHONPATH": str(ROOT / "tools")},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    def finish(self, process, status=0):
        output, _ = process.communicate(timeout=60)
        self.assertEqual(process.returncode, status, output)
        return output

    def installs(self):
        return (self.folder / "installs").read_text().split()

    def cached(self):
        return set(os.listdir(self.folder / "my cache/warpgrind")) - {"fetch.lock"}

    def test_simultaneous_runs_fetch_each_program_once(self):
        for process in [self.start() for _ in range(3)]:
            self.finish(process)
        self.assertEqual(self.installs(), ["nvcc", "nvdisasm"])
        self.assertEqual(self.cached(), {"bin", "cuda"})

    def install_toolkit(self, version, include="include", libraries=("cublasLt.h", "curand.h")):
        self.write("bin/nvcc", "").chmod(0o755)
        self.write(f"{include}/cuda_runtime_api.h", f"#define CUDART_VERSION  {version}\n")
        for name in libraries:
            self.write(f"{include}/{name}", "")

    def test_a_conda_toolkit_is_used_and_needs_the_libraries_headers_only_to_build(self):
        self.install_toolkit(13010, "targets/x86_64-linux/include", libraries=())
        self.finish(self.start())
        self.assertEqual(self.installs(), ["nvdisasm"])
        self.finish(self.start("sound", "--to-build"))
        self.assertEqual(self.installs(), ["nvdisasm", "nvcc"])

    def test_an_installed_compiler_is_used(self):
        self.install_toolkit(13010)
        self.finish(self.start("sound", "--to-build"))
        self.assertEqual(self.installs(), ["nvdisasm"])

    def test_cuda_12_will_do_to_run_but_not_to_build(self):
        self.install_toolkit(12060)
        self.finish(self.start())
        self.assertEqual(self.installs(), ["nvdisasm"])
        self.finish(self.start("sound", "--to-build"))
        self.assertEqual(self.installs(), ["nvdisasm", "nvcc"])
        self.assertIn("my cache/warpgrind/cuda/bin/nvcc", self.finish(self.start("sound", "--print-nvcc")))

    def test_a_wrapper_without_a_toolkit_is_no_compiler(self):
        self.write("bin/nvcc", "").chmod(0o755)
        self.finish(self.start())
        self.assertEqual(self.installs(), ["nvcc", "nvdisasm"])

    def test_a_package_with_another_checksum_is_refused(self):
        self.assertIn("with the checksum", self.finish(self.start("altered"), status=1))
        self.assertEqual(self.cached(), set())

    def test_a_failed_fetch_leaves_nothing_and_can_be_repeated(self):
        self.assertIn("the connection was lost", self.finish(self.start("interrupted"), status=1))
        self.assertEqual(self.cached(), set())
        self.finish(self.start())
        self.assertEqual(self.cached(), {"bin", "cuda"})
