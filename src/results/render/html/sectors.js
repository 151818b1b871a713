// One warp's request to global memory: the lines that it touches, with the sectors that move and the lanes on them.

const SECTOR_BYTES = 32;
const LINE_BYTES = 128;
const SECTOR_GAP = 4;

const globalTopicName = (site) => `${site.bytes}-byte global ${site.op}`;

function globalSiteBlock(site) {
  const costs = `${quantity(site.requests, "request")}, ${quantity(site.sectors, "sector")}`;
  const ideal = site.sectors > site.ideal_sectors ? ` where ${figure(site.ideal_sectors)} would do` : ", which is the ideal";
  return html("div", {}, html("h3", {}, globalTopicName(site)), html("p", {}, costs, ideal, !site.exact && " (not exact)"));
}

// Lanes that are narrower than a cell share it.
function lanesByCell({ lanes, bytes }) {
  const cells = new Map();
  lanes.forEach((address, lane) => {
    if (address === null) return;
    const start = bytes < 4 ? address - (address % 4) : address;
    cells.set(start, [...(cells.get(start) ?? []), lane]);
  });
  return cells;
}

function drawSectors(request, moved, description) {
  const lines = distinct([...moved].map((sector) => Math.floor((sector * SECTOR_BYTES) / LINE_BYTES))).sort((a, b) => a - b);
  const left = Math.max(LEFT, Math.ceil(12 + LETTER * String(lines.at(-1) * LINE_BYTES).length));
  const xOf = (byte) => left + (byte / 4) * CELL + Math.floor(byte / SECTOR_BYTES) * SECTOR_GAP;
  const starts = [0, 32, 64, 96];
  const parts = starts.map((byte) => svg("text", { x: xOf(byte) + CELL / 2, y: TOP / 2 - 1 }, byte));
  const tops = new Map();
  let y = TOP;
  lines.forEach((line, index) => {
    if (index && line > lines[index - 1] + 1) y += 3;
    tops.set(line, y);
    parts.push(svg("text", { class: "index", x: left - 4, y: y + CELL / 2 }, `+${line * LINE_BYTES}`));
    for (const byte of starts) {
      const kind = moved.has((line * LINE_BYTES + byte) / SECTOR_BYTES) ? "sector" : "outside";
      parts.push(svg("rect", { class: kind, x: xOf(byte), y, width: 8 * CELL - 1, height: CELL - 1 }));
    }
    y += CELL;
  });
  for (const [offset, lanes] of lanesByCell(request)) {
    const marker = {
      offset,
      label: `${lanes[0]}${lanes.length > 1 ? "+" : ""}`,
      title: `${lanes.length > 1 ? "lanes" : "lane"} ${lanes.join(", ")} at +${offset}`,
    };
    const width = Math.ceil(request.bytes / 4) * CELL;
    parts.push(drawMarker(marker, xOf(offset % LINE_BYTES), tops.get(Math.floor(offset / LINE_BYTES)), width));
  }
  const size = frame(xOf(LINE_BYTES), y + 2, true);
  return html("div", { class: "drawing sectors" }, svg("svg", { ...size, role: "img", "aria-label": description }, parts));
}

function globalSiteFigures({ worst }) {
  if (!worst) return html("p", { class: "quiet" }, "No addresses were recorded here.");
  const addresses = distinct(worst.lanes.filter((address) => address !== null));
  const moved = new Set(addresses.map((address) => Math.floor(address / SECTOR_BYTES)));
  const ideal = Math.ceil((addresses.length * worst.bytes) / SECTOR_BYTES);
  const verdict = moved.size > ideal ? `▲ ${quantity(moved.size - ideal, "sector")} too many` : "✓ coalesced";
  const outcome = `the worst request, of warp ${worst.warp}, takes ${quantity(moved.size, "sector")}`;
  const legend = "rows: lines of 128 bytes · filled: sectors that move · ○ lanes, + shared";
  return [
    html("p", { id: "outcome" }, html("span", { class: moved.size > ideal ? "warning" : "good" }, verdict), `: ${outcome}`),
    html("figure", {}, html("figcaption", { class: "quiet" }, legend), drawSectors(worst, moved, outcome)),
  ];
}
