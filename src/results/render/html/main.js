// What is chosen, and the keys and buttons that change it.

const view = {
  finding: 0,
  kernel: 0,
  lines: [],
  line: 0,
  topics: [],
  topic: 0,
  requests: [],
  request: 0,
  phase: -1,
  advised: false,
};

const wrapped = (index, count) => (index + count) % count;
const clamped = (index, count) => Math.max(0, Math.min(index, count - 1));
const redraw = () => showInspector(report.kernels[view.kernel], view, act);

// The line of the kernel's worst finding, or else its busiest.
function firstLine(kernel) {
  const worst = kernel.findings[0]?.locations[0];
  const index = view.lines.findIndex(({ file, line }) => file === worst?.file && line === worst?.line);
  const costs = view.lines.map((line) => sum([...line.sites, ...line.globalSites], "wavefronts"));
  return index >= 0 ? index : costs.indexOf(Math.max(...costs));
}

const act = {
  setFinding(index) {
    const finding = report.findings[index];
    const place = finding.locations[0] ?? report.kernels[finding.kernel_index];
    view.finding = index;
    act.setKernel(finding.kernel_index);
    act.setLine(view.lines.findIndex(({ file, line }) => file === place.file && line === place.line));
    act.setTopic(Math.max(0, view.topics.findIndex((topic) => topic.finding === finding)));
  },
  setKernel(index) {
    const kernel = report.kernels[index];
    Object.assign(view, { kernel: index, lines: linesOf(kernel) });
    markChosen(byId("kernels"), byId(`kernel-${index}`));
    showSource(kernel, view.lines, act.setLine);
    act.setLine(firstLine(kernel));
  },
  setLine(index) {
    Object.assign(view, { line: index, topics: view.lines[index] ? topicsOf(view.lines[index]) : [] });
    markChosen(byId("source"), byId(`line-${index}`));
    act.setTopic(0);
  },
  setTopic(index) {
    const site = view.topics[index]?.site;
    Object.assign(view, { topic: index, requests: site ? requestsOf(site) : [] });
    act.setRequest(view.requests.findIndex((request) => request.worst));
  },
  setRequest(index) {
    Object.assign(view, { request: index, phase: -1 });
    redraw();
  },
  setLayout(advised) {
    view.advised = advised;
    redraw();
  },

  // Each of these takes a direction, 1 or -1, or Infinity for an end of a list.
  finding(direction) {
    if (report.findings.length) act.setFinding(wrapped(view.finding + direction, report.findings.length));
  },
  kernel(direction) {
    const shown = [...report.kernels.keys()].filter((index) => !byId(`kernel-${index}`).hidden);
    if (shown.length) act.setKernel(shown[clamped(shown.indexOf(view.kernel) + direction, shown.length)]);
  },
  line(direction) {
    act.setLine(clamped(view.line + direction, view.lines.length));
  },
  topic(direction) {
    if (view.topics.length) act.setTopic(wrapped(view.topic + direction, view.topics.length));
  },
  warp(direction) {
    if (!view.requests.length) return;
    const warps = distinct(view.requests.map(({ warp }) => warp));
    const next = warps[wrapped(warps.indexOf(view.requests[view.request].warp) + direction, warps.length)];
    act.setRequest(view.requests.findIndex(({ warp }) => warp === next));
  },
  request(direction) {
    if (!view.requests.length) return;
    const ofWarp = [...view.requests.keys()].filter((i) => view.requests[i].warp === view.requests[view.request].warp);
    act.setRequest(ofWarp[wrapped(ofWarp.indexOf(view.request) + direction, ofWarp.length)]);
  },
  phase(direction) {
    const count = view.requests[view.request]?.outcome.phases.length ?? 0;
    if (count < 2) return;
    view.phase = wrapped(view.phase + 1 + direction, count + 1) - 1; // -1 shows them all
    redraw();
  },
  layout() {
    act.setLayout(!view.advised);
  },
  theme() {
    const root = document.documentElement.dataset;
    root.theme = root.theme === "dark" ? "light" : "dark";
  },
};

const SHORTCUTS = {
  f: act.finding,
  n: act.kernel,
  j: () => act.line(1),
  k: () => act.line(-1),
  a: act.topic,
  w: act.warp,
  r: act.request,
  p: act.phase,
  l: act.layout,
  t: act.theme,
};
const LIST_KEYS = { ArrowDown: 1, ArrowUp: -1, PageDown: 10, PageUp: -10, End: Infinity, Home: -Infinity };

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || !report.kernels.length) return;
  const step = { kernels: act.kernel, source: act.line }[event.target.id];
  if (step && event.key in LIST_KEYS) step(LIST_KEYS[event.key]);
  else if (event.target.id === "filter" && event.key === "Enter") byId("kernels").focus();
  else if (event.target.id !== "filter" && event.key.toLowerCase() in SHORTCUTS) {
    SHORTCUTS[event.key.toLowerCase()](event.shiftKey ? -1 : 1);
  } else return;
  event.preventDefault();
}

function onFilter(event) {
  const wanted = event.target.value.toLowerCase();
  report.kernels.forEach(({ name }, index) => (byId(`kernel-${index}`).hidden = !name.toLowerCase().includes(wanted)));
  if (byId(`kernel-${view.kernel}`)?.hidden) act.kernel(0);
}

function followSystemTheme() {
  const dark = matchMedia("(prefers-color-scheme: dark)");
  dark.onchange = () => (document.documentElement.dataset.theme = dark.matches ? "dark" : "light");
  dark.onchange();
}

followSystemTheme();
showOverview(act.setKernel);
if (report.kernels.length) act.setKernel(report.findings[0]?.kernel_index ?? 0);
document.addEventListener("keydown", onKey);
byId("filter").addEventListener("input", onFilter);
byId("next-finding").addEventListener("click", () => act.finding(1));
byId("theme").addEventListener("click", act.theme);
