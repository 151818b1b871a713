"""Arithmetic that came with sm_100 and later. No such GPU was at hand, so the reference is the host's."""

from pathlib import Path

from support.command import CommandTest, compiled, toolkit_release

SOURCE = Path(__file__).resolve().with_name("blackwell.cu")


class Blackwell(CommandTest):
    def test_the_device_computes_what_the_host_does(self) -> None:
        targets = {"100": ()} | ({"120": ("-DCONSUMER",), "107": ("-DRUBIN",)} if toolkit_release() >= (13, 5) else {})
        for sm, defines in targets.items():
            with self.subTest(sm):
                flags = ("-std=c++17", "--extended-lambda", f"-gencode=arch=compute_{sm}a,code=compute_{sm}a")
                run = self.warpgrind("run", "--arch", sm, compiled(SOURCE, *defines, flags=flags))
                differing = [line.rpartition(": ")[2] for line in run.stdout.splitlines()]
                self.assertGreater(len(differing), 35)
                self.assertEqual(set(differing), {"0"}, run.stderr)
