// The user's array with markers on it, and the load on each bank.

const CELL = 17;
const TOP = 14;
const LEFT = 36; // at least
const LETTER = 5.6;
const PIN_STEP = 22;
const MOST_CELLS = 2400; // beyond this, rows far from any marker are folded away
const LONGEST_ROW = 256; // in cells; a longer row is wrapped
const MOST_FITTED_COLUMNS = 40; // a drawing this wide shrinks to its panel, and a wider one scrolls

const frame = (width, height, fits) => ({ width, height, viewBox: `0 0 ${width} ${height}`, class: fits ? "fits" : "" });
const greatestCommonDivisor = (a, b) => (b ? greatestCommonDivisor(b, a % b) : a);

// Neighbouring banks get hues that are near, yet alternate, so that a row reads as a sequence.
const bankStyle = (bank, banks) => `--hue:${Math.round((bank * 360) / banks + (bank % 2) * 14)}`;

// A cell is one element, or one word where elements are wider than a word or too many to see.
function gridOf(variable, accessBytes) {
  const { type, dimensions } = variable.declaration;
  const element = (type && variable.declaration.element_bytes) || 4;
  const shaped = Boolean(type) && dimensions.length > 1 && (dimensions.at(-1) * element) / 4 <= LONGEST_ROW;
  let cell = greatestCommonDivisor(element, 4);
  let rowBytes = shaped ? dimensions.at(-1) * element : Math.max(1, Math.floor((32 * cell) / element)) * element;
  if (rowBytes / cell > 40 && accessBytes >= 4 && rowBytes % 4 === 0) cell = 4;
  const named = Boolean(type) && dimensions.length > 0 && rowBytes / cell <= 4 * LONGEST_ROW && element <= 1024;
  if (!named) [cell, rowBytes] = [4, 128];
  return { element: named ? element : 4, cell, rowBytes, columns: rowBytes / cell, shaped: shaped && named, named };
}

function rowLabel(variable, grid, row) {
  if (!grid.shaped) return grid.named ? `[${(row * grid.rowBytes) / grid.element}]` : `+${row * grid.rowBytes}`;
  let label = "";
  for (const length of variable.declaration.dimensions.slice(1, -1).reverse()) {
    label = `[${((row % length) + length) % length}]${label}`;
    row = Math.floor(row / length);
  }
  return `[${row}]${label}`;
}

// All rows if they are few; otherwise the marked ones with as many neighbours as fit.
function rowsToDraw(variable, grid, markers) {
  const count = Math.ceil(variable.bytes / grid.rowBytes);
  const ends = markers.flatMap(({ offset, bytes }) => [offset, offset + Math.min(bytes, 16) - 1]);
  const marked = distinct(ends.map((offset) => Math.floor(offset / grid.rowBytes)));
  const room = Math.min(MOST_CELLS / grid.columns, 36);
  const reach = count <= room ? count : Math.max(0, Math.floor((room / marked.length - 1) / 2));
  const rows = new Set(marked);
  for (const centre of count <= room ? [0] : marked) {
    const last = Math.min(count - 1, Math.max(centre, 0) + reach);
    for (let row = Math.max(0, Math.min(centre, count - 1) - reach); row <= last; row++) rows.add(row);
  }
  return [...rows].sort((a, b) => a - b);
}

function drawRow(memory, grid, row, left, y) {
  const { variable, rule } = memory;
  const parts = [];
  for (let column = 0; column < grid.columns; column++) {
    const offset = row * grid.rowBytes + column * grid.cell;
    const box = { x: left + column * CELL, y, width: CELL - 1, height: CELL - 1 };
    if (offset >= 0 && (offset < variable.bytes || !variable.symbol)) {
      const bank = memory.bankOf(offset);
      parts.push(svg("rect", { ...box, class: "cell", "data-bank": bank, style: bankStyle(bank, rule.banks) }));
      parts.push(svg("text", { x: box.x + CELL / 2 - 0.5, y: y + CELL / 2 }, bank));
    } else {
      parts.push(svg("rect", { ...box, class: "outside" }));
    }
    if (grid.element > grid.cell && column && (column * grid.cell) % grid.element === 0) {
      parts.push(svg("line", { class: "boundary", x1: box.x - 0.5, x2: box.x - 0.5, y1: y, y2: y + CELL - 1 }));
    }
  }
  return parts;
}

function drawColumnLabels(grid, left) {
  const labels = [];
  for (let column = 0; column < grid.columns; column++) {
    const offset = column * grid.cell;
    const index = grid.named ? offset / grid.element : offset;
    if (Number.isInteger(index) && (index < 100 || column % 2 === 0)) {
      labels.push(svg("text", { x: left + (column + 0.5) * CELL, y: TOP / 2 - 1 }, index));
    }
  }
  return labels;
}

// Round for a lane that is served at once, square and filled for one that is in conflict.
function drawMarker(marker, x, y, width) {
  const shape = { x, y, width: width - 1, height: CELL - 1, rx: marker.conflict ? 1 : CELL / 2 };
  const kind = `lane${marker.conflict ? " conflict" : ""}${marker.waiting ? " waiting" : ""}`;
  const label = svg("text", { x: x + width / 2 - 0.5, y: y + CELL / 2 }, marker.label);
  return svg("g", { class: kind, "data-offset": marker.offset }, svg("rect", shape), label, svg("title", {}, marker.title));
}

// The accesses of a fault are often on one element, so each is a label with a line to it, in rows of its own.
function drawPin(marker, x, y, width) {
  const labelWidth = 12 + LETTER * marker.label.length;
  const toLeft = x > 16 * CELL;
  const labelX = toLeft ? x - CELL - labelWidth : x + width + CELL;
  const labelY = y + (marker.pin + 1) * PIN_STEP;
  const corner = `${x + width / 2 + (toLeft ? 4 : -4) * (marker.pin % 2)} ${y + CELL}`;
  return [
    svg("path", { class: "leader", d: `M${corner} V${labelY + CELL / 2} H${toLeft ? labelX + labelWidth : labelX}` }),
    svg("rect", { class: "target", x: x - 1, y: y - 1, width: width + 1, height: CELL + 1 }),
    drawMarker(marker, labelX, labelY, labelWidth),
  ];
}

// A marker has `offset`, `bytes`, `label` and `title`, and may have `conflict`, `waiting` and `pin`.
function drawArray(memory, markers, description) {
  const { variable } = memory;
  const grid = gridOf(variable, Math.min(...markers.map((marker) => marker.bytes)));
  const rows = rowsToDraw(variable, grid, markers);
  const left = Math.max(LEFT, ...rows.map((row) => Math.ceil(6 + LETTER * rowLabel(variable, grid, row).length)));
  const parts = drawColumnLabels(grid, left);
  const tops = new Map();
  let y = TOP;
  rows.forEach((row, index) => {
    if (index && row > rows[index - 1] + 1) y += 5;
    tops.set(row, y);
    parts.push(svg("text", { class: "index", x: left - 4, y: y + CELL / 2 }, rowLabel(variable, grid, row)));
    parts.push(drawRow(memory, grid, row, left, y));
    y += CELL;
  });
  let firstX = Infinity;
  for (const marker of markers) {
    const row = Math.floor(marker.offset / grid.rowBytes);
    const column = Math.floor((marker.offset - row * grid.rowBytes) / grid.cell);
    const cells = Math.max(1, Math.min(Math.ceil(marker.bytes / grid.cell), grid.columns - column));
    firstX = Math.min(firstX, column * CELL);
    if ("pin" in marker) y = Math.max(y, tops.get(row) + (marker.pin + 1) * PIN_STEP + CELL);
    parts.push(("pin" in marker ? drawPin : drawMarker)(marker, left + column * CELL, tops.get(row), cells * CELL));
  }
  const size = frame(left + Math.max(grid.columns, 32) * CELL + 1, y + 2, grid.columns <= MOST_FITTED_COLUMNS);
  const drawing = html(
    "div",
    { class: "drawing array", tabindex: 0 },
    svg("svg", { ...size, role: "img", "aria-label": description }, parts),
  );
  if (grid.columns > MOST_FITTED_COLUMNS) requestAnimationFrame(() => (drawing.scrollLeft = firstX - 8 * CELL));
  return drawing;
}

// A bar for each bank, as high as the number of times it must be read in this phase.
function drawBanks(memory, request, outcome, phase) {
  const { banks, bank_bytes: bankBytes, row_bytes: rowBytes } = memory.rule;
  const turns = Array.from({ length: banks }, () => new Set());
  request.addresses.forEach((address, lane) => {
    if (!((phase.lanes >>> lane) & 1)) return;
    const start = memory.addressOf(address - memory.variable.offset) + phase.first_byte;
    for (let byte = start; byte < start + outcome.phase_bytes; byte += bankBytes) {
      turns[Math.floor(byte / bankBytes) % banks].add(outcome.queues ? lane : Math.floor(byte / rowBytes));
    }
  });
  const [left, floor] = [LEFT, 58];
  const step = Math.min(7, (floor - 12) / Math.max(phase.ways, ...turns.map((set) => set.size)));
  const parts = [svg("text", { class: "index", x: left - 4, y: floor + CELL / 2 }, "bank")];
  turns.forEach(({ size }, bank) => {
    const x = left + bank * CELL;
    const style = bankStyle(bank, banks);
    parts.push(svg("rect", { class: "cell", x, y: floor, width: CELL - 1, height: CELL - 1, style }));
    parts.push(svg("text", { x: x + CELL / 2 - 0.5, y: floor + CELL / 2 }, bank));
    if (!size) return;
    const top = floor - 1 - size * step;
    parts.push(svg("rect", { class: size > 1 ? "stack conflict" : "stack", x, y: top, width: CELL - 1, height: size * step }));
    parts.push(svg("text", { class: "ways", x: x + CELL / 2 - 0.5, y: top - 6 }, size));
  });
  const label = `Turns in each bank: ${turns.map((set) => set.size).join(", ")}`;
  const size = frame(left + banks * CELL + 1, floor + CELL, true);
  return html("div", { class: "drawing banks" }, svg("svg", { ...size, role: "img", "aria-label": label }, parts));
}
