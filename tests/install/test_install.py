"""The installed tree and the packages, used as someone with no checkout would use them."""

import json
import os
import re
import shlex
import subprocess
from pathlib import Path

from support.command import BUILD, ROOT, CommandTest

CONSUMER = """
#include <stdio.h>
#include <warpgrind.h>

int main(void) {
    WgWarpAccess column = {WG_BANK_LOAD, 4, 0xffffffff, {0}};
    for (int lane = 0; lane < 32; lane++)
        column.address[lane] = 128 * lane;
    printf("%u\\n", wg_bank_cost(wg_arch_find("H100"), &column).ways);
}
"""
CONSUMER_PROJECT = """
cmake_minimum_required(VERSION 3.22)
project(consumer C)
find_package(warpgrind 0.1 REQUIRED)
foreach(kind warpgrind static)
  add_executable(with_${kind} consumer.c)
  target_link_libraries(with_${kind} warpgrind::${kind})
endforeach()
add_custom_target(version ALL warpgrind::command --version)
"""


class InstalledTest(CommandTest):
    def call(self, *command, **environment):
        process = subprocess.run(
            command, cwd=self.folder, env=os.environ | environment, capture_output=True, text=True, timeout=600
        )
        self.assertEqual(process.returncode, 0, process.stdout + process.stderr)
        return process

    def assert_does_its_main_job(self, prefix: Path):
        example = prefix / "share/doc/warpgrind/examples/column_read.cu"
        self.call(prefix / "bin/warpgrind", "run", "--json", "run.json", example)
        kernels = json.loads((self.folder / "run.json").read_text())["kernels"]
        conflicts = {kernel["name"].split("(")[0]: sum(s["conflicts"] for s in kernel["sites"]) for kernel in kernels}
        self.assertEqual(conflicts, {"transpose": 992, "transpose_padded": 0})
        self.assertTrue(all(site["exact"] for kernel in kernels for site in kernel["sites"]))


class Tree(InstalledTest):
    def setUp(self):
        super().setUp()
        self.call("cmake", "--install", BUILD, "--prefix", self.folder / "first place")
        self.prefix = (self.folder / "first place").rename(self.folder / "moved here")

    def test_a_moved_tree_runs_with_exact_costs(self):
        self.assert_does_its_main_job(self.prefix)

    def test_nothing_installed_leads_back_to_the_checkout(self):
        for file in self.prefix.rglob("*"):
            self.assertTrue(file.resolve().is_relative_to(self.prefix), file)
            if file.is_file() and file.read_bytes().startswith(b"\x7fELF"):
                self.assertNotIn(str(ROOT), self.call("readelf", "-d", file).stdout)
            elif file.suffix in (".cmake", ".pc"):
                self.assertNotIn(str(ROOT), file.read_text())

    def test_pkg_config_finds_the_library(self):
        search = str(self.prefix / "lib/pkgconfig")
        flags = self.call("pkg-config", "--cflags", "--libs", "warpgrind", PKG_CONFIG_PATH=search).stdout
        self.call("cc", self.write("consumer.c", CONSUMER), *shlex.split(flags), "-o", "consumer")
        self.assertEqual(self.call("./consumer").stdout, "32\n")

    def test_cmake_finds_the_libraries_and_the_command(self):
        self.write("consumer.c", CONSUMER)
        self.write("CMakeLists.txt", CONSUMER_PROJECT)
        self.call("cmake", "-S", ".", "-B", "build", f"-DCMAKE_PREFIX_PATH={self.prefix}")
        self.assertRegex(self.call("cmake", "--build", "build").stdout, r"warpgrind \d+\.\d+")
        for program in ("with_warpgrind", "with_static"):
            self.assertEqual(self.call(self.folder / "build" / program).stdout, "32\n")

    def test_the_manual_has_every_command_and_option(self):
        page = self.call("man", "--warnings", "-l", self.prefix / "share/man/man1/warpgrind.1.gz", LC_ALL="C")
        self.assertEqual(page.stderr, "")
        commands = re.findall(r"^  ([a-z]+) +\S", self.warpgrind("--help").stdout, re.MULTILINE)
        self.assertLessEqual({"run", "banks", "doctor"}, set(commands))
        for command in commands:
            self.assertIn(f"warpgrind {command} [OPTION...]", page.stdout)
            options = re.findall(r"^ {6}(--[a-z-]+)", self.warpgrind(command, "--help").stdout, re.MULTILINE)
            for option in set(options) - {"--usage"}:
                self.assertIn(option, page.stdout)


class Packages(InstalledTest):
    def package(self, generator: str, pattern: str) -> Path:
        self.call("cpack", "--config", BUILD / "CPackConfig.cmake", "-G", generator, "-B", self.folder / "packages")
        (package,) = (self.folder / "packages").glob(pattern)
        return package

    def test_the_deb_runs_when_only_unpacked_and_holds_nothing_of_nvidias(self):
        deb = self.package("DEB", "warpgrind*.deb")
        self.assertIn("libjansson", self.call("dpkg-deb", "--field", deb, "Depends").stdout)
        self.call("dpkg-deb", "--extract", deb, "root")
        self.assertFalse({"nvcc", "ptxas", "nvdisasm"} & {file.name for file in (self.folder / "root").rglob("*")})
        self.assert_does_its_main_job(self.folder / "root/usr")

    def test_the_tarball_runs_when_unpacked(self):
        tarball = self.package("TGZ", "warpgrind*.tar.gz")
        self.call("tar", "xf", tarball)
        self.assert_does_its_main_job(self.folder / tarball.name.removesuffix(".tar.gz"))
