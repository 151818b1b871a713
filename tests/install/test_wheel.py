"""The package as pip builds it from the checkout. It is not optimised here, to be quick."""

from support.command import BUILD, ROOT, compiled
from wheels import WheelTest


class FromSource(WheelTest):
    def test_the_command_and_the_plugin(self) -> None:
        settings = f"build-dir={BUILD}/wheel/test", "cmake.build-type=None", "cmake.define.WARPGRIND_PORTABLE=ON"
        self.install(ROOT, *(f"--config-settings={setting}" for setting in settings), WARPGRIND_OWN_TOOLKIT="1")
        self.assertRegex(self.call("warpgrind", "--version").stdout, r"warpgrind \d")
        self.assert_runs_pytest(compiled(ROOT / "examples/column_read.cu").read_bytes())
