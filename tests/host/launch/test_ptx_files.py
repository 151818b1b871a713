"""`warpgrind launch` on PTX that nvcc did not write: Triton's, and broken texts."""

import json
import resource
import subprocess

from support.command import CASES, WARPGRIND, CommandTest, Json, without_notes

TRITON = CASES / "triton"
LAUNCHES = json.loads((TRITON / "launches.json").read_text())
HEADER = ".version 8.0\n.target sm_90\n.address_size 64\n"
MEMORY_CAP = 256 << 20
SANITIZED = b"san_init" in WARPGRIND.read_bytes()


def plain_sites(report: Json) -> list[Json]:
    return [site for site in report["kernels"][0]["sites"] if site["op"] in ("load", "store", "ldmatrix", "stmatrix")]


class Triton(CommandTest):
    def test_measured_wavefronts_and_no_finding(self) -> None:
        for name, launch in LAUNCHES.items():
            with self.subTest(name):
                _, report = self.report("launch", TRITON / f"{name}.ptx", *launch["arguments"])
                self.assertEqual(sum(site["wavefronts"] for site in plain_sites(report)), launch["plain_wavefronts"])
                self.assertTrue(
                    all(site["exact"] and site["file"].endswith("kernels.py") for site in plain_sites(report))
                )
                self.assertEqual(without_notes(report), [])

    def test_the_product_is_right(self) -> None:
        buffers = ("f16[256,256]=1", "f16[256,256]=0.5", "f16[256,256]", 0, 0)
        arguments = [word for buffer in buffers for word in ("--arg", buffer)]
        process = self.warpgrind(
            "launch", TRITON / "matmul.ptx", "--grid", "4,4", "--shared", 24576, "--print", 3, *arguments
        )
        self.assertEqual(process.stdout, "128\n" * 65536)

    def test_a_finding_in_library_code_names_the_python_line(self) -> None:
        text = (TRITON / "softmax.ptx").read_text().replace("bar.sync \t0;", "", 1)
        self.write("kernels.py", (TRITON / "kernels.py").read_text())
        ptx = self.write("softmax.ptx", text.replace("\n", "\r\n"))
        process, report = self.report("launch", ptx, *LAUNCHES["softmax"]["arguments"], status=1)
        race = next(finding for finding in without_notes(report) if finding["kind"] == "race")
        self.assertEqual((race["locations"][0]["file"], race["locations"][0]["line"]), ("kernels.py", 34))
        self.assertIn("tl.max(row, 0)", process.stderr)


class Names(CommandTest):
    def test_a_symbol_too_long_to_demangle(self) -> None:
        ptx = self.write("long.ptx", f"{HEADER}.entry _ZN5outer4gemmI{'Li1E' * 300}EEvv() {{ ret; }}")
        _, report = self.report("launch", ptx, "--kernel", "outer::gemm*", "--block", 1)
        self.assertEqual(report["kernels"][0]["name"], "outer::gemm<...>(...)")


class BadText(CommandTest):
    def refusal(self, text: str | bytes) -> str:
        def cap_memory() -> None:
            if not SANITIZED:  # a sanitizer reserves terabytes
                resource.setrlimit(resource.RLIMIT_AS, (MEMORY_CAP, MEMORY_CAP))

        self.write("bad.ptx", text)
        command = [WARPGRIND, "launch", "bad.ptx", "--block", "1"]
        process = subprocess.run(
            command, cwd=self.folder, preexec_fn=cap_memory, capture_output=True, text=True, timeout=60
        )
        self.assertEqual(process.returncode, 2, process.stderr)
        return process.stderr

    def test_file_line_and_cause_are_named(self) -> None:
        kernel = HEADER + ".entry k()\n{\n"
        blackwell = kernel.replace("8.0", "8.6").replace("sm_90", "sm_100a")
        for text, line, cause in (
            ("", 1, "the text ends here"),
            (HEADER, 1, "no kernel"),
            (kernel + ".reg .b32 r;\nadd.u32 r,", 7, "the text ends here"),
            (kernel + "frobnicate;\n}", 6, "unknown instruction `frobnicate`"),
            (kernel + "{" * 1_000_000, 6, "deeper than the limit"),
            (kernel + ".reg .b32 %r<99999999999>;\n}", 6, "count of registers"),
            (
                kernel + ".reg .b32 r;\n.reg .b64 t;\ntex.1d.v4.s32.s32 {r,r,r,r}, [t,{r}];\n}",
                8,
                "`tex` is not supported",
            ),
            (blackwell + "tcgen05.fence::before_thread_sync;\n}", 6, "`tcgen05` is not supported"),
            (b"\x7fELF\x02\x01\x01", 1, "0x7f"),
        ):
            with self.subTest(cause):
                said = self.refusal(text)
                self.assertIn(f"bad.ptx:{line}:", said)
                self.assertIn(cause, said)

    def test_endless_recursion_ends(self) -> None:
        ptx = self.write("deep.ptx", HEADER + ".func f() { call f; ret; }\n.entry k() { call f; ret; }\n")
        self.assertIn("stack", self.warpgrind("launch", ptx, "--block", 32, status=1).stderr)
