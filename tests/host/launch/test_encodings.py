"""Accents in a text or in its name change nothing."""

import os

from support.command import CommandTest, Json

PTX = b"""\
// NOTE
.version 8.0
.target sm_90
.address_size 64
.file 1 "FILE"
.visible .entry column() {
    .reg .b32 %r<3>;
    .shared .align 4 .b8 _ZZ6columnE4tile[4096]; /* NOTE */
    mov.u32 %r0, %tid.x;
    mov.u32 %r1, _ZZ6columnE4tile;
    mad.lo.u32 %r2, %r0, 128, %r1;
    .loc 1 3 3
    st.volatile.shared.u32 [%r2], %r0;
    ret;
}
"""
SOURCE = """\
extern "C" __global__ void column() {
  __shared__ int tile[32][32];
  tile[threadIdx.x][0] = threadIdx.x; // warpgrind: ignore bank-conflict
}
"""


class Encodings(CommandTest):
    def launched(self, note: bytes, name: bytes, start: bytes = b"") -> Json:
        self.write(os.fsdecode(name), SOURCE)
        ptx = self.write("column.ptx", start + PTX.replace(b"NOTE", note).replace(b"FILE", name))
        _, report = self.report("launch", ptx, "--block=32")
        (site,) = report["kernels"][0]["sites"]
        self.assertEqual((site["wavefronts"], site["exact"]), (32, True))
        self.assertEqual((len(report["suppressed"]), report["findings"], report["remarks"]), (1, [], []))
        return report

    def test_comments(self) -> None:
        self.launched("café".encode("latin-1"), b"a.cu")
        self.launched("café €".encode(), b"a.cu", start="\ufeff".encode())

    def test_file_names(self) -> None:
        for name in "thé/café.cu".encode("latin-1"), "thé/".encode() + "café.cu".encode("latin-1"):
            with self.subTest(name):
                self.assertEqual(self.launched(b"", name)["sources"], {"thé/café.cu": SOURCE})

    def test_a_name_that_nvcc_cannot_spell(self) -> None:
        name = os.fsdecode("thé/café.cu".encode("latin-1"))
        self.write(name, SOURCE.replace("__shared__", "__shared__ volatile"))
        _, report = self.report("launch", name, "--block=32")
        self.assertEqual((list(report["sources"]), len(report["suppressed"])), (["thé/café.cu"], 1))
