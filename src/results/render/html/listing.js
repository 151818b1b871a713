// The list of kernels, what was checked, and one kernel's source with its costs.

const CONTEXT_LINES = 10;
const LONGEST_LINE = 1000;
const DEEPEST_INDENT = 24;
const MOST_REMARKS = 200;
const KEYWORDS =
  "__\\w+__|__sync\\w+|auto|bool|break|char|const|constexpr|def|double|else|extern|float|for|if|int|long|return|" +
  "short|static|struct|template|typename|unsigned|using|void|volatile|while";
const TOKENS = new RegExp(`(//.*|/\\*.*?\\*/)|("(?:\\\\.|[^"\\\\])*"|\\b\\d[\\w.]*)|\\b(${KEYWORDS})\\b`, "g");

function highlighted(line) {
  const text = line.length > LONGEST_LINE ? `${line.slice(0, LONGEST_LINE)}…` : line;
  const parts = [];
  let end = 0;
  for (const match of text.matchAll(TOKENS)) {
    const kind = match[1] ? "comment" : match[2] ? "literal" : "keyword";
    parts.push(text.slice(end, match.index), html("span", { class: kind }, match[0]));
    end = match.index + match[0].length;
  }
  return [...parts, text.slice(end)];
}

const toneOf = (finding) => (finding.suppression ? "quiet" : finding.severity);
const symbolOf = (finding) => (finding.suppression ? "suppressed:" : { error: "✖", warning: "▲", note: "●" }[finding.severity]);

const boundOf = ({ limit, bound }) => `≥ ${bound}, ${limit.by}`;

function meterOf(kernel) {
  const [first] = report.kernels;
  return first.limit ? share(kernel.limit?.microseconds ?? 0, first.limit.microseconds) : share(kernel.conflicts, first.conflicts);
}

function costsOf(kernel) {
  const waste = `${brief(kernel.conflicts)} of ${brief(kernel.wavefronts)} wasted`;
  if (!kernel.limit) return waste;
  return kernel.conflicts ? `${boundOf(kernel)} · ${waste}` : boundOf(kernel);
}

function kernelOption(kernel, index, choose) {
  const shown = kernel.findings.filter((finding) => isFault(finding) && !finding.suppression && finding.severity !== "note");
  const errors = shown.filter((finding) => finding.severity === "error").length;
  const cost = kernel.counted_blocks || kernel.sites.length || !kernel.blocks;
  return html(
    "div",
    { id: `kernel-${index}`, role: "option", "aria-selected": false, title: kernel.name, click: () => choose(index) },
    html("code", {}, kernel.short_name),
    html(
      "p",
      { class: "quiet" },
      errors > 0 && html("b", { class: "error" }, `✖ ${quantity(errors, "error")} · `),
      shown.length > errors && html("b", { class: "warning" }, `▲ ${shown.length - errors} · `),
      kernel.isHost ? "no kernel" : cost ? costsOf(kernel) : "not counted",
      cost && kernel.sampled && " (sampled)",
    ),
    html("div", { class: "meter", style: meterOf(kernel) }),
  );
}

function remarkList(title, remarks) {
  const names = new Map(report.kernels.map((kernel) => [kernel.symbol, kernel.short_name]));
  const line = (remark) =>
    html(
      "p",
      {},
      remark.file && `${placeName(remark)}: `,
      prose(remark.message),
      remark.kernel && [" in ", html("code", {}, names.get(remark.kernel))],
      remark.help && ["; ", prose(remark.help)],
    );
  const more = remarks.length - MOST_REMARKS;
  return (
    remarks.length > 0 && [
      html("h2", {}, title),
      remarks.slice(0, MOST_REMARKS).map(line),
      more > 0 && html("p", {}, `and ${figure(more)} more`),
    ]
  );
}

function showOverview(chooseKernel) {
  const failure = report.program_exit !== 0 && `; the program failed with exit status ${report.program_exit}`;
  const tally = report.kernels.length ? report.tally : "no kernel was launched";
  show("tally", !report.complete && html("span", { class: "error" }, "Incomplete; so far "), tally, failure);
  byId("next-finding").hidden = report.findings.length < 2;
  show("basis", `Costs for ${report.cost_basis}`);
  show("kernels", report.kernels.map((kernel, index) => kernelOption(kernel, index, chooseKernel)));
  show(
    "coverage",
    remarkList("Checked", [{ message: report.checked }]),
    remarkList("Bounds", report.bound_basis ? [{ message: report.bound_basis }] : []),
    remarkList("Not checked", [...report.unchecked, { message: report.never_checked }]),
    remarkList("Notes", report.remarks.filter((remark) => remark.kind === "note")),
    remarkList("Unused suppressions", report.unused_suppressions),
  );
}

function showKernelHeading(kernel) {
  if (kernel.isHost) return show("kernel", html("h3", {}, kernel.name));
  const facts = [
    quantity(kernel.launches, "launch", "launches"),
    `${quantity(kernel.blocks, "block")} of ${kernel.block.join("×")}`,
    `${quantity(kernel.static_bytes + kernel.dynamic_bytes, "byte")} of shared memory`,
    `${quantity(kernel.wavefronts, "wavefront")}, ${quantity(kernel.conflicts, "conflict")}`,
  ];
  if (hasSectors) facts.push(quantity(kernel.sectors, "sector"));
  if (kernel.limit) facts.push(`at least ${kernel.bound}, limited by ${kernel.limit.by}`);
  if (kernel.sampled) facts.push(`sampled: counted in ${quantity(kernel.counted_blocks, "block")}`);
  show("kernel", html("h3", {}, kernel.name), html("p", { class: "quiet" }, facts.join(" · ")));
}

function sourceRow(file, number, attributes = {}, costs = [html("span"), html("span"), hasSectors && html("span")], ...remarks) {
  const text = (textOf(file)[number - 1] ?? "").replaceAll("\t", "    ");
  const indent = Math.min(text.length - text.trimStart().length, DEEPEST_INDENT);
  const code = html("code", { style: `--indent:${indent}ch` }, highlighted(text));
  return html("div", { class: "row", ...attributes }, costs, html("span", { class: "number" }, number), code, remarks);
}

function costRow(kernel, line, index, choose) {
  const conflicts = sum(line.sites, "conflicts");
  const cell = (sites, key, attributes) => {
    const about = sites.some((site) => !site.exact) ? "~" : "";
    return html("span", { title: key, ...attributes }, sites.length > 0 && about + figure(sum(sites, key)));
  };
  const excess = sum(line.globalSites, "sectors") - sum(line.globalSites, "ideal_sectors");
  const costs = [
    cell(line.sites, "wavefronts"),
    cell(line.sites, "conflicts", { class: "waste", style: share(conflicts, kernel.conflicts) }),
    hasSectors && cell(line.globalSites, "sectors", { class: "waste", style: share(excess, kernel.sectors) }),
  ];
  const remark = (tone, ...words) => html("p", { class: `remark ${tone}` }, words);
  return sourceRow(
    line.file,
    line.line,
    { id: `line-${index}`, role: "option", "aria-selected": false, click: () => choose(index) },
    costs,
    line.findings.map((finding) => remark(toneOf(finding), `${symbolOf(finding)} `, prose(finding.message))),
    distinct(line.neverRan).map((op) => remark("quiet", `○ not checked: this shared ${op} never ran`)),
  );
}

// The lines around those of interest, and the kernel from its heading on; the rest is folded.
function fileRows(kernel, file, lines, choose) {
  const indices = new Map(lines.map((line, index) => [line, index]).filter(([line]) => line.file === file));
  const byNumber = new Map([...indices].map(([line, index]) => [line.line, index]));
  const numbers = new Set(byNumber.keys());
  for (const centre of [...byNumber.keys(), ...(kernel.file === file ? [kernel.line] : [])]) {
    const last = Math.min(centre + CONTEXT_LINES, textOf(file).length);
    for (let number = Math.max(1, centre - CONTEXT_LINES); number <= last; number++) numbers.add(number);
  }
  const titles = ["wavefronts", "conflicts", ...(hasSectors ? ["sectors"] : []), "line"].map((title) => html("span", {}, title));
  const rows = [html("div", { class: "row titles" }, titles, html("code", {}, file || "no line information"))];
  let previous = 0;
  for (const number of [...numbers].sort((a, b) => a - b)) {
    if (number > previous + 1) rows.push(html("div", { class: "fold" }, `⋯ ${quantity(number - previous - 1, "line")}`));
    const index = byNumber.get(number);
    rows.push(index === undefined ? sourceRow(file, number) : costRow(kernel, lines[index], index, choose));
    previous = number;
  }
  return rows;
}

function showSource(kernel, lines, choose) {
  showKernelHeading(kernel);
  byId("source").style.setProperty("--digits", figure(Math.max(kernel.wavefronts, kernel.sectors)).length);
  byId("source").style.setProperty("--columns", hasSectors ? 3 : 2);
  const files = distinct(lines.map((line) => line.file));
  const rows = files.map((file) => fileRows(kernel, file, lines, choose));
  show("source", lines.length ? rows : html("p", { class: "fold" }, "No access of this kernel was recorded."));
}
