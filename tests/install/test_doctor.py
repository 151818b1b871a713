"""`warpgrind doctor`, on this machine and on machines that lack things."""

import re
import shutil
import subprocess

from support.command import WARPGRIND, CommandTest, nvcc


class Doctor(CommandTest):
    def states(self, text):
        return dict(re.findall(r"^(\S+) {2,}(too old|\w+)", text, re.MULTILINE))

    def tool(self, name, script):
        self.write(f"tools/{name}", f"#!/bin/sh\n{script}\n").chmod(0o755)

    def test_a_machine_that_runs_the_tests_is_ready(self):
        text = self.warpgrind("doctor", env={"WARPGRIND_SIMD": "portable", "CUDA_HOME": str(nvcc().parents[1])}).stdout
        states = self.states(text)
        self.assertEqual(" ".join(states), "runtime nvcc g++ ptxas nvdisasm addr2line libclang OpenBLAS driver SIMD")
        release = re.search(r"release ([\d.]+)", subprocess.check_output([nvcc(), "--version"], text=True))[1]
        self.assertRegex(text, rf"nvcc +ok +{release}, /")
        self.assertRegex(text, r"SIMD +ok +portable")

    def test_missing_things_come_with_a_cure(self):
        hidden = {
            "WARPGRIND_TOOLS": str(self.folder),
            "WARPGRIND_LIBCLANG": "libm.so.6",
            "WARPGRIND_OPENBLAS": "libm.so.6",
        }
        text = self.warpgrind("doctor", env=hidden, status=1).stdout
        for name in ("nvcc", "ptxas", "nvdisasm", "addr2line", "libclang", "OpenBLAS"):
            self.assertEqual(self.states(text)[name], "missing")
        self.assertIn("install a CUDA toolkit", text)
        self.assertIn("apt install libclang", text)

    def test_a_tool_that_is_there_but_will_not_do_is_not_ok(self):
        self.tool("nvcc", r"printf '#error -- unsupported GNU version\033[2J\n'; exit 1")
        self.tool("ptxas", "echo Cuda compilation tools, release 13.0, V13.0.88")
        self.tool("nvdisasm", "echo Cuda compilation tools, release 12.4, V12.4.127")
        text = self.warpgrind("doctor", env={"WARPGRIND_TOOLS": str(self.folder / "tools")}, status=1).stdout
        states = self.states(text)
        self.assertEqual(
            [states[name] for name in ("nvcc", "g++", "ptxas", "nvdisasm")], ["broken", "broken", "ok", "too old"]
        )
        self.assertIn(r"unsupported GNU version\x1b[2J", text)

    def test_a_command_copied_without_its_tree_is_told_so(self):
        copy = shutil.copy(WARPGRIND, self.write("bin/warpgrind", ""))
        process = subprocess.run([copy, "doctor"], capture_output=True, text=True)
        self.assertEqual((process.returncode, self.states(process.stdout)["runtime"]), (1, "missing"))
