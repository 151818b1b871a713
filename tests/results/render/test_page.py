"""The HTML page, used from the keyboard in headless Chromium."""

import unittest

from browser import CHROMIUM, Browser
from records import SOURCE, TILE_ADDRESS, RecordTest, kernel, race, run
from support.command import Json

CHOSEN_LINE = '#source [aria-selected="true"]'


@unittest.skipUnless(CHROMIUM, "install Chromium or Chrome")
class Page(RecordTest):
    browser: Browser

    @classmethod
    def setUpClass(cls) -> None:
        cls.browser = Browser()
        cls.addClassCleanup(cls.browser.close)

    def tearDown(self) -> None:
        self.assertEqual(self.browser.faults(), [])

    def open(self, record: Json, scheme: str = "light") -> Browser:
        self.warpgrind("report", "--html", "page.html", self.save(record), status=None)
        self.browser.open(self.folder / "page.html", scheme)
        return self.browser

    def lanes(self, selector: str = ".lane") -> list[int]:
        """The byte offsets that markers stand on."""
        return self.browser.each(selector, "Number(node.dataset.offset)")

    def banks(self) -> list[int]:
        return self.browser.each(".array .cell", "Number(node.dataset.bank)")

    def test_a_finding_lists_its_instances_and_one_may_have_no_kernel(self) -> None:
        copies = {
            "kind": "race",
            "severity": "error",
            "space": "global",
            "kernel": None,
            "count": 1,
            "order": [9, 0, 0],
            "message": "two copies race",
            "locations": [{"file": "flip.cu", "line": 1, "label": "a copy"}],
        }
        page = self.open(run([kernel(), kernel("flop")], [race(), race(launch=1) | {"kernel": "_Z4flopPi"}, copies]))
        self.assertEqual(page.each(".finding details code"), ["flip(int*)", "flop(int*)"])
        self.assertEqual(page.each("#kernels .error"), ["✖ 1 error · "] * 3)
        page.press("f")
        self.assertEqual(page.text("#kernel"), "the host and its streams")
        self.assertIn("two copies race", page.text(".finding"))

    def test_kernels_are_ranked_and_the_worst_line_is_open(self) -> None:
        page = self.open(run([kernel("mild", ways=2), kernel("free", ways=1), kernel()]))
        self.assertEqual(page.each("#kernels code"), ["flip(int*)", "mild(int*)", "free(int*)"])
        self.assertEqual(page.each(f"{CHOSEN_LINE} > span"), ["1,024", "992", "5"])
        self.assertIn("32-way conflict reading tile", page.text(CHOSEN_LINE))

    def test_the_array_shows_banks_and_lanes(self) -> None:
        page = self.open(run())
        self.assertEqual(self.banks(), list(range(32)) * 32)
        self.assertEqual(self.lanes(".lane.conflict"), list(range(0, 4096, 128)))
        self.assertEqual(page.each(".banks .ways"), ["32"])
        page.press("w", "w", "W")
        self.assertEqual(page.text("#warp"), "warp 1")
        self.assertEqual(self.lanes(), list(range(4, 4096, 128)))

    def test_the_proposed_layout_has_no_conflict(self) -> None:
        page = self.open(run())
        page.press("l")
        self.assertEqual(self.banks(), [(row + column) % 32 for row in range(32) for column in range(32)])
        self.assertEqual(self.lanes(".lane.conflict"), [])
        self.assertEqual(page.each(".banks .ways"), ["1"] * 32)
        self.assertIn("no conflict", page.text("#outcome"))

    def test_a_wide_access_is_stepped_phase_by_phase(self) -> None:
        wide = kernel()
        access = {"op": "store", "bytes": 16, "lanes": [TILE_ADDRESS + 32 * lane for lane in range(32)], "warp": 0}
        wide["sites"] = [wide["sites"][1] | {"bytes": 16, "ways": 2, "worst": access, "patterns": []}]
        page = self.open(run([wide]))
        self.assertEqual(page.text("#phase"), "all 4 phases")
        page.press("p", "p")
        self.assertEqual(page.text("#phase"), "lanes 8-15")
        self.assertEqual(self.lanes(".lane:not(.waiting)"), list(range(256, 512, 32)))
        self.assertEqual(page.each(".banks .ways"), ["2"] * 16)

    def test_a_global_access_shows_the_sectors_that_move(self) -> None:
        access = {"op": "load", "bytes": 4, "lanes": [64 * lane for lane in range(32)], "warp": 0}
        place = {"file": "flip.cu", "line": 3, "column": 1, "inlined": [], "callers": []}
        costs = {"requests": 1, "sectors": 32, "ideal_sectors": 4, "lookups": 4, "wavefronts": 16, "exact": True}
        site = place | costs | {"op": "load", "bytes": 4, "worst": access}
        page = self.open(run([kernel(ways=1) | {"global_sites": [site]}]))
        self.assertIn("8 times its ideal sectors", page.text(CHOSEN_LINE))
        self.assertEqual(self.lanes(), access["lanes"])
        self.assertEqual([len(page.each(f".sectors .{kind}")) for kind in ("sector", "outside")], [32, 32])
        self.assertIn("28 sectors too many", page.text("#outcome"))

    def test_a_race_shows_both_accesses(self) -> None:
        page = self.open(run(findings=[race(thread=3)]))
        self.assertEqual(page.each(".lane text"), ["thread (3,0) reads, line 5", "thread (0,3) writes, line 3"])
        self.assertEqual(self.lanes(), [384, 384])

    def test_findings_are_stepped_through_across_kernels(self) -> None:
        page = self.open(run([kernel("mild", ways=2), kernel()], [race()]))
        seen = []
        for _ in range(4):
            seen.append((page.text("#kernel h3"), page.text("#inspector h3").split("] ")[1]))
            page.press("f")
        race_, worst, mild = "race on tile", "32-way conflict reading tile", "2-way conflict reading tile"
        flip = "flip(int*)"
        self.assertEqual(seen, [(flip, race_), (flip, worst), ("mild(int*)", mild), (flip, race_)])

    def test_a_long_line_is_shown_whole(self) -> None:
        page = self.open(run(sources={"flip.cu": SOURCE.replace("out[1] =", "out[1] =" + " 1 +" * 100)}))
        self.assertEqual(page.each("#source, #inspector", "node.scrollWidth - node.clientWidth"), [0, 0])

    def test_everything_is_reached_by_keyboard(self) -> None:
        page = self.open(run([kernel(), kernel("mild", ways=2)]))
        page.press("Tab", "Tab", "Tab", "Tab", "ArrowDown")
        self.assertEqual(page.text("#kernel h3"), "mild(int*)")
        page.press("Tab", "Tab", "ArrowUp")
        self.assertEqual(page.text("#inspector h3"), "4-byte store of tile")
        page.press("Tab", "Tab", "Tab", "Enter", "Enter")
        self.assertEqual(page.text("#warp"), "warp 2")

    def test_the_theme_follows_the_system_until_it_is_changed(self) -> None:
        red = "Number(getComputedStyle(document.body).backgroundColor.match(/\\d+/))"
        self.assertGreater(self.open(run(), "light").evaluate(red), 200)
        self.assertLess(self.open(run(), "dark").evaluate(red), 50)
        self.browser.press("t")
        self.assertGreater(self.browser.evaluate(red), 200)

    def test_users_text_stays_text(self) -> None:
        markup = "</script><!--<script>window.ran = 1</script><img src=x onerror='window.ran = 1'>"
        named = kernel(file=markup) | {"name": markup}
        named["variables"][0]["name"] = markup
        source = SOURCE.replace("threadIdx.y];", f"threadIdx.y]; // {markup}")
        page = self.open(run([named], sources={markup: source}, remarks=[{"kind": "note", "message": markup}]))
        self.assertEqual(page.evaluate("[window.ran, document.images.length, document.scripts.length]"), [None, 0, 2])
        for selector in (".comment", "#kernel h3", ".titles code", "figcaption", "#coverage"):
            self.assertIn(markup, page.text(selector))

    def test_a_thousand_kernels_can_be_filtered(self) -> None:
        page = self.open(run([kernel(f"k{number:03}") for number in range(1000)]))
        self.assertEqual(len(page.each("#kernels code")), 1000)
        page.press("Tab", "Tab", "Tab", *"k987")
        self.assertEqual(page.each("#kernels > :not([hidden]) code"), ["k987(int*)"])
        self.assertEqual(page.text("#kernel h3"), "k987(int*)")

    def test_a_run_without_kernels_says_so(self) -> None:
        page = self.open(run([]))
        page.press("j", "w")
        self.assertEqual(page.text("#tally"), "no kernel was launched")
