"""The wheel that `make package` has built."""

import zipfile

from support.command import BUILD, ROOT, compiled
from wheels import WheelTest


class Manylinux(WheelTest):
    def test_it_needs_nothing_but_its_extra(self) -> None:
        (wheel,) = BUILD.glob("warpgrind-*-py3-none-*manylinux_2_28_x86_64.whl")
        with zipfile.ZipFile(wheel) as archive:
            self.assertFalse({"nvcc", "ptxas", "nvdisasm"} & {name.split("/")[-1] for name in archive.namelist()})
            self.assertEqual([name for name in archive.namelist() if b"/manylinux-" in archive.read(name)], [])
        self.install(f"{wheel}[nvcc]")
        self.assert_checks_a_source_with_its_own_nvcc()
        self.assert_runs_pytest(compiled(ROOT / "examples/column_read.cu").read_bytes())
        loaded = self.call("warpgrind", "run", "env", "--", "-u", "LD_LIBRARY_PATH", "cat", "/proc/self/maps").stdout
        self.assertRegex(loaded, "warpgrind.libs/libjansson")
        self.assertNotRegex(loaded, r"/usr/lib/.*lib(jansson|elf|zstd|lz4|Zydis)")
