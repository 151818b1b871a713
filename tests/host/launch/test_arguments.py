"""`warpgrind launch` gives a kernel the arguments that were described, or says what it takes."""

import struct
import zipfile
from pathlib import Path

from support.command import Argument, CommandTest, Process, compiled_ptx

SOURCE = Path(__file__).resolve().parent / "kernels.cu"


def npy(description: str, shape: tuple[int, ...], data: bytes, fortran: bool = False) -> bytes:
    """A file of version 1.0, as numpy.lib.format describes it."""
    header = repr({"descr": description, "fortran_order": fortran, "shape": shape}).ljust(117) + "\n"
    return b"\x93NUMPY\x01\x00" + struct.pack("<H", len(header)) + header.encode() + data


class LaunchTest(CommandTest):
    def launch(self, kernel: str, *arguments: Argument, options: str = "", status: int = 0) -> Process:
        words = [word for argument in arguments for word in ("--arg", argument)]
        shape = () if "--block" in options else ("--block", 1)
        return self.warpgrind(
            "launch", compiled_ptx(SOURCE), "--kernel", kernel, *shape, *options.split(), *words, status=status
        )

    def scaled(self, buffer: str, count: int, options: str = "") -> list[float]:
        process = self.launch(
            "scale", buffer, f"f32[{count}]", "-2", count, options=f"--grid {count} --print 2 {options}"
        )
        return [float(line) for line in process.stdout.splitlines()]


class Arguments(LaunchTest):
    def test_contents_of_buffers(self) -> None:
        self.assertEqual(self.scaled("f32[3]", 3), [0, 0, 0])
        self.assertEqual(self.scaled("f32[2,2]=iota", 4), [0, -2, -4, -6])
        self.assertEqual(self.scaled("f32[2]=0.25", 2), [-0.5, -0.5])
        self.assertEqual(self.scaled("float[3]={1, -1.5}", 3), [-2, 3, 0])

    def test_the_order_of_an_npy_file_changes_nothing(self) -> None:
        # Element [i][j][k] is 12i + 4j + k, so in C's order they count up.
        by_columns = [12 * i + 4 * j + k for k in range(4) for j in range(3) for i in range(2)]
        for order, fortran in ("<", True), (">", True), (">", False):
            with self.subTest(order, fortran=fortran):
                data = struct.pack(f"{order}24f", *(by_columns if fortran else range(24)))
                self.write("a.npy", npy(f"{order}f4", (2, 3, 4), data, fortran))
                self.assertEqual(self.scaled("@a.npy", 24, "--save 1=b.npy"), [-2 * n for n in range(24)])
                self.assertIn(b"False, 'shape': (2,3,4,)", (self.folder / "b.npy").read_bytes())

    def test_an_archive_is_not_taken_for_bare_bytes(self) -> None:
        for name in "a.npz", "renamed":
            with zipfile.ZipFile(self.folder / name, "w") as archive:
                archive.writestr("arr_0.npy", npy("<f4", (1,), bytes(4)))
            self.assertIn(".npz archive", self.launch("scale", f"@{name}", "f32[1]", "1", 1, status=2).stderr)
        self.write("a.npy", "text")
        self.assertIn("not a .npy file", self.launch("scale", "@a.npy", "f32[1]", "1", 1, status=2).stderr)

    def test_random_buffers_follow_the_seed(self) -> None:
        values = self.scaled("f32[50]=random:1..2", 50)
        self.assertEqual(len(set(values)), 50)
        self.assertTrue(all(-4 <= value <= -2 for value in values))
        self.assertEqual(self.scaled("f32[50]=random:1..2", 50), values)
        self.assertNotEqual(self.scaled("f32[50]=random:1..2", 50, "--seed 1"), values)

    def test_files(self) -> None:
        data = struct.pack("<4f", 1, 2, 3, 4)
        self.write("données brutes.bin", data)
        self.write("in.npy", npy("<f4", (2, 2), data))
        self.assertEqual(self.scaled("f32[]=@données brutes.bin", 4), [-2, -4, -6, -8])
        self.assertEqual(self.scaled("@in.npy", 4, "--save 2=out.bin --save 2=out.npy"), [-2, -4, -6, -8])
        self.assertEqual((self.folder / "out.bin").read_bytes(), struct.pack("<4f", -2, -4, -6, -8))
        self.assertEqual(self.scaled("@out.npy", 4), [4, 8, 12, 16])

    def test_struct_and_scalars(self) -> None:
        process = self.launch("count_up", "{i8:3, i64[4], i16:3}", "5e9", "true", options="--print 1")
        self.assertEqual(process.stdout.split(), ["-5000000000", "-5000000003", "-5000000006", "0"])
        self.assertEqual(self.launch("widen", "0.1", "f32[1]", options="--print 2").stdout, "0.0999755859\n")

    def test_tensor_map(self) -> None:
        process = self.launch("store_box", "tensormap(i32[8,16], box=[4,8])", options="--block 32 --print 1")
        expected = [
            8 * (row - 2) + column - 8 if 2 <= row < 6 and column >= 8 else 0
            for row in range(8)
            for column in range(16)
        ]
        self.assertEqual([int(line) for line in process.stdout.split()], expected)

    def test_dynamic_shared_memory(self) -> None:
        process = self.launch("reverse", "i32[3]=iota", options="--block 3 --shared 12 --print 1")
        self.assertEqual(process.stdout.split(), ["2", "1", "0"])
        self.assertIn("--shared", self.launch("reverse", "i32[3]", options="--block 3", status=1).stderr)

    def test_a_source_file_is_compiled(self) -> None:
        self.write("a b.cu", "__global__ void answer(int *out) { *out = ANSWER; }\n")
        process = self.warpgrind("launch", "a b.cu", "--block", 1, "--arg", "i32[1]", "--print", 1, "--", "-DANSWER=42")
        self.assertEqual(process.stdout, "42\n")

    def test_findings_and_exit_status(self) -> None:
        line = next(n for n, text in enumerate(SOURCE.read_text().splitlines(), 1) if "// the column" in text)
        options = "--block 32,32 --fail-on warning"
        process = self.launch("read_column<0>", "i32[1024]", options=options, status=1)
        self.assertIn(f"kernels.cu:{line}:", process.stderr)
        self.assertIn("992 conflicts", process.stderr)
        self.launch("read_column<1>", "i32[1024]", options=options)


class Mistakes(LaunchTest):
    def test_the_signature_is_shown(self) -> None:
        self.write("ints.npy", npy("<i4", (1,), bytes(4)))
        self.write("short.npy", npy("<f4", (9,), bytes(4)))
        self.write("odd.bin", bytes(5))
        for arguments, cause in (
            (("f32[4]",), "takes 4 arguments, and --arg gives 1"),
            (("7", "f32[4]", 1, 4), "takes a buffer here"),
            (("f64[4]", "f32[4]", 1, 4), "a buffer of f32 here, not of f64"),
            (("@ints.npy", "f32[4]", 1, 4), "a buffer of f32 here, not of i32"),
            (("@short.npy", "f32[4]", 1, 4), "its shape needs 36"),
            (("f32[]=@odd.bin", "f32[4]", 1, 4), "no whole number of elements"),
            (("@missing.npy", "f32[4]", 1, 4), "missing.npy"),
            (("f32[4]", "f32[4]", "f32[4]", 4), "takes a number here"),
            (("f32[4]", "f32[4]", 1, 0.5), "`0.5` is not an integer"),
            (("f32[4]", "f32[4]", 1, 1 << 32), "does not fit in 32 bits"),
            (("f32[99999999999999]", "f32[4]", 1, 4), "no room"),
        ):
            with self.subTest(cause):
                said = self.launch("scale", *map(str, arguments), status=2).stderr
                self.assertIn(cause, said)
                self.assertIn("scale(float const*, float*, float, int)", said)

    def test_the_kernels_are_listed(self) -> None:
        self.assertIn("widen(__half, float*)", self.launch("absent", status=2).stderr)
        said = self.launch("*read_*", status=2).stderr
        self.assertIn("one of these 2 kernels", said)
        self.assertNotIn("widen", said)

    def test_an_impossible_launch(self) -> None:
        self.assertIn("1024", self.launch("reverse", "i32[3]", options="--block 2048", status=2).stderr)
        self.assertIn("--grid", self.launch("reverse", "i32[3]", options="--grid 0", status=2).stderr)
