"""What this folder's tests share: scripts that use gpu.py, in a folder of their own."""

import os
import shutil
import sys
import textwrap
from pathlib import Path

from support.command import BUILD, NVCC_FLAGS, CommandTest, Json, Process, compiled, nvcc

HERE = Path(__file__).resolve().parent
PACKAGE_FOLDER = BUILD / "lib" / "warpgrind" / "python"


class ScriptTest(CommandTest):
    def setUp(self) -> None:
        super().setUp()
        (self.folder / "site-packages").mkdir()
        shutil.copy(HERE / "gpu.py", self.folder / "site-packages")
        cubin = compiled("-cubin", HERE / "kernels.cu", flags=(NVCC_FLAGS[0], "-arch=sm_90", "-lineinfo"), name="cubin")
        self.env = {
            "KERNELS": str(cubin),
            "NVRTC": str(next(nvcc().parents[1].glob("lib*/libnvrtc.so.13"))),
            "PYTHONPATH": f"{self.folder / 'site-packages'}:{os.environ['PYTHONPATH']}",
            "PYTHONDONTWRITEBYTECODE": "1",
        }

    def script(self, text: str, name: str = "script.py") -> Path:
        return self.write(name, textwrap.dedent(text).lstrip("\n"))

    def run_script(self, text: str, *options: str, status: int = 0, name: str = "script.py") -> tuple[Process, Json]:
        return self.report("run", *options, sys.executable, self.script(text, name), status=status, env=self.env)
