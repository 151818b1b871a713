// The report's data, arranged by kernel and line. html.c describes what it adds to the JSON report.

const report = JSON.parse(byId("data").textContent);

// Findings in which no kernel takes part get an entry of their own, after the kernels.
const withoutKernel = [...report.findings, ...report.suppressed].filter((finding) => finding.kernel === null);
if (withoutKernel.length) {
  const name = "the host and its streams";
  for (const finding of withoutKernel) finding.kernel_index = report.kernels.length;
  report.kernels.push({ name, short_name: name, isHost: true, file: "", line: 0, variables: [], sites: [], global_sites: [], accesses: [] });
}

for (const kernel of report.kernels) {
  kernel.findings = [];
  kernel.wavefronts = sum(kernel.sites, "wavefronts");
  kernel.conflicts = sum(kernel.sites, "conflicts");
  kernel.sectors = sum(kernel.global_sites, "sectors");
}
for (const finding of [...report.findings, ...report.suppressed]) {
  for (const { kernel_index } of finding.instances.length ? finding.instances : [finding]) {
    report.kernels[kernel_index].findings.push(finding);
  }
}

const isFault = (finding) => finding.kind !== "bank-conflict" && finding.kind !== "uncoalesced";
const hasSectors = report.kernels.some((kernel) => kernel.global_sites.length);

// Every line of the kernel that has a cost, a finding or an access that never ran, in the order of the files.
function linesOf(kernel) {
  const lines = new Map();
  const at = ({ file, line }) => {
    const key = `${line}:${file}`;
    if (!lines.has(key)) lines.set(key, { file, line, sites: [], globalSites: [], findings: [], neverRan: [] });
    return lines.get(key);
  };
  for (const site of kernel.sites) at(site).sites.push(site);
  for (const site of kernel.global_sites) at(site).globalSites.push(site);
  for (const access of kernel.accesses) if (!access.ran) at(access).neverRan.push(access.op);
  for (const finding of kernel.findings) {
    const places = finding.locations.length ? finding.locations : [kernel];
    for (const line of distinct(places.map(at))) line.findings.push(finding);
  }
  const elsewhere = (line) => line.file !== kernel.file;
  return [...lines.values()].sort(
    (a, b) => elsewhere(a) - elsewhere(b) || a.file.localeCompare(b.file) || a.line - b.line,
  );
}

// What the inspector can show for a line: each fault, then each site with its finding, the costliest first.
function topicsOf(line) {
  const callsOf = ({ callers, call }) => [...callers.map(callName), call].join();
  const findingAt = (site, kind) =>
    line.findings.find(
      (finding) =>
        finding.kind === kind &&
        finding.cause === `${site.op}-${site.bytes}` &&
        finding.variable_index === site.variable_index &&
        callsOf(finding.locations[0]) === callsOf(site),
    );
  const waste = ({ site, globalSite }) => (site ? site.conflicts : globalSite.sectors - globalSite.ideal_sectors);
  const costs = [
    ...line.sites.map((site) => ({ site, finding: findingAt(site, "bank-conflict") })),
    ...line.globalSites.map((globalSite) => ({ globalSite, finding: findingAt(globalSite, "uncoalesced") })),
  ];
  costs.sort((a, b) => Boolean(b.finding) - Boolean(a.finding) || waste(b) - waste(a));
  return [...line.findings.filter(isFault).map((finding) => ({ finding })), ...costs];
}

// In the order of their warps. `worst` marks the one that the text report describes.
function requestsOf(site) {
  const requests = site.examples.map(([shape, base, warp, count, outcome, advised], index) => ({
    addresses: report.shapes[shape].lanes.map((offset) => (offset === null ? null : base + offset)),
    bytes: report.shapes[shape].bytes,
    base,
    warp,
    count,
    outcome: report.outcomes[outcome],
    advised: report.outcomes[advised],
    worst: index === 0,
  }));
  return requests.sort((a, b) => a.warp - b.warp || a.base - b.base);
}

const sourceLines = new Map();

function textOf(file) {
  if (!sourceLines.has(file)) {
    const known = Object.hasOwn(report.sources, file);
    sourceLines.set(file, known ? report.sources[file].replace(/\n$/, "").split("\n") : []);
  }
  return sourceLines.get(file);
}

// The same as wg_remap in banks/remap.h: where a byte of the variable lies in the advised layout.
function remapped(remap, offset) {
  if (!remap?.element_bytes) return offset;
  if (remap.part) {
    const [first, end] = remap.part;
    return offset < first || offset >= end ? offset : first + remapped({ ...remap, part: null }, offset - first);
  }
  const element = Math.floor(offset / remap.element_bytes);
  const row = Math.floor(element / remap.columns);
  const column = element % remap.columns;
  let moved;
  if (remap.swapped_rows) {
    const inner = row % remap.swapped_rows;
    moved = (row - inner) * remap.columns + column * remap.swapped_rows + inner;
  } else {
    const old = (row << remap.column_bits) | column;
    const position = remap.terms.reduce((bits, [shift, mask]) => bits ^ ((old >>> shift) & mask), old);
    moved = (position >>> remap.column_bits) * remap.new_columns + (position & (2 ** remap.column_bits - 1));
  }
  return moved * remap.new_element_bytes + (offset % remap.element_bytes);
}

// A variable as it is drawn: `addressOf` and `bankOf` take a byte offset in it.
function memoryOf(kernel, variable, advised) {
  const whole = { name: "shared memory", offset: 0, bytes: 0, declaration: { dimensions: [], type: null } };
  const drawn = variable ?? whole;
  const rule = kernel.rule;
  const addressOf = (offset) => drawn.offset + (advised ? remapped(drawn.advice.remap, offset) : offset);
  const bankOf = (offset) => Math.floor(addressOf(offset) / rule.bank_bytes) % rule.banks;
  return { variable: drawn, rule, addressOf, bankOf };
}
