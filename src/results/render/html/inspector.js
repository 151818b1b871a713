// The chosen line: its findings in words, and its accesses on the array.

const MOST_LOCATIONS = 8;

function declarationOf({ name, declaration: { type, dimensions } }) {
  return type ? `${type} ${name}${dimensions.map((length) => `[${length}]`).join("")}` : name;
}

function findingBlock(finding) {
  const where = (location) => [
    html("code", {}, placeName(location)),
    location.label && [": ", prose(location.label)],
    location.inlined.toReversed().map((place) => html("div", { class: "quiet" }, `through ${placeName(place)}`)),
    location.callers.map((place) => html("div", { class: "quiet" }, `called from ${callName(place)}`)),
  ];
  const labelled = finding.locations.filter((location) => location.label || location.inlined.length || location.callers.length);
  const [located, further] = [labelled.slice(0, MOST_LOCATIONS), labelled.slice(MOST_LOCATIONS)];
  const folded = (summary, names, open) =>
    html("li", {}, html("details", open ? { open: "" } : {}, html("summary", {}, summary), names.map((name) => html("div", {}, html("code", {}, name)))));
  const instances = finding.instances.map(({ name }) => name.replace(/^void /, ""));
  return html(
    "div",
    { class: "finding" },
    html("h3", {}, html("span", { class: toneOf(finding) }, `${finding.severity}[${finding.kind}] `), prose(finding.message)),
    html(
      "ul",
      {},
      finding.space !== "shared" && html("li", { class: "quiet" }, `in ${finding.space} memory`),
      finding.suppression && html("li", {}, `suppressed by ${finding.suppression}`),
      located.map((location) => html("li", {}, where(location))),
      further.length > 0 && folded(`and on ${quantity(further.length, "more line")}`, further.map(placeName), false),
      instances.length > 1 && folded(`in ${quantity(instances.length, "kernel")}`, instances, instances.length <= MOST_LOCATIONS),
      finding.notes.map((note) => html("li", {}, prose(note))),
      isFault(finding) && finding.count > 1 && html("li", {}, `seen ${quantity(finding.count, "time")}`),
    ),
    finding.ptx && html("pre", {}, finding.ptx),
    finding.help && html("p", { class: "help" }, html("b", {}, "help: "), prose(finding.help)),
  );
}

function siteBlock(site) {
  const costs = [quantity(site.requests, "request"), quantity(site.wavefronts, "wavefront"), "no conflict"];
  if (site.global_wavefronts) costs.push(`${quantity(site.global_wavefronts, "wavefront")} due to global addresses`);
  const caveat = !site.exact && " (not exact)";
  return html("div", {}, html("h3", {}, topicName({ site })), html("p", {}, costs.join(", "), caveat));
}

function topicName({ site, globalSite, finding }) {
  if (!site && !globalSite) return finding.kind;
  const name = site ? `${site.bytes}-byte ${site.op} of ${site.part?.name ?? site.variable ?? "shared memory"}` : globalTopicName(globalSite);
  const { callers, call } = site ?? globalSite;
  if (!callers.length) return name;
  const { line, column } = callers[0];
  return `${name}, from line ${line}${column ? `:${column}` : ""}${call ? `, call ${call} as compiled` : ""}`;
}

function arrayFigure(memory, markers, legend) {
  const name = declarationOf(memory.variable);
  const caption = html("figcaption", {}, html("code", {}, name), html("span", { class: "quiet" }, ` · ${legend}`));
  return html("figure", {}, caption, drawArray(memory, markers, `${name}: ${markers.map((m) => m.title).join("; ")}`));
}

// ---- A fault ----

function threadName(kernel, { thread }) {
  const rank = kernel.block.findLastIndex((length) => length > 1) + 1;
  return rank > 1 ? `(${thread.slice(0, rank)})` : thread[0];
}

function faultFigures(finding) {
  const kernel = report.kernels[finding.kernel_index]; // that of its example
  const touching = finding.locations.filter((location) => location.access);
  return distinct(touching.map(({ access }) => access.variable_index)).map((index) => {
    const markers = touching
      .filter(({ access }) => access.variable_index === index)
      .map(({ access, label, file, line }, pin) => ({
        offset: access.offset,
        bytes: access.bytes,
        label: `thread ${threadName(kernel, access)} ${access.writes ? "writes" : "reads"}, line ${line}`,
        title: `${placeName({ file, line })}: ${label ?? ""}`,
        conflict: access.writes,
        pin,
      }));
    const memory = memoryOf(kernel, kernel.variables[index], false);
    return arrayFigure(memory, markers, "cells show their bank");
  });
}

// ---- A site ----

function laneMarkers(memory, request, outcome, chosenPhase) {
  const lanesAt = new Map();
  request.addresses.forEach((address, lane) => {
    if (address !== null) lanesAt.set(address, [...(lanesAt.get(address) ?? []), lane]);
  });
  const phases = chosenPhase ? [chosenPhase] : outcome.phases;
  const markers = [...lanesAt].map(([address, lanes]) => {
    const served = lanes.filter((lane) => phases.some((phase) => (phase.lanes >>> lane) & 1));
    const conflict = lanes.some((lane) => phases.some((phase) => (phase.conflicting >>> lane) & 1));
    const offset = address - memory.variable.offset;
    return {
      offset,
      bytes: request.bytes,
      label: `${served[0] ?? lanes[0]}${served.length > 1 ? "+" : ""}`,
      title: `${lanes.length > 1 ? "lanes" : "lane"} ${lanes.join(", ")} in bank ${memory.bankOf(offset)}`,
      conflict,
      waiting: served.length === 0,
    };
  });
  return markers.sort((a, b) => b.waiting - a.waiting);
}

function stepper(name, label, canStep, act) {
  const button = (direction, word, arrow) =>
    html(
      "button",
      {
        id: `${word}-${name}`,
        type: "button",
        "aria-label": `${word} ${name}`,
        "aria-disabled": !canStep,
        click: () => act[name](direction),
      },
      arrow,
    );
  return html("div", { class: "stepper" }, button(-1, "previous", "‹"), html("span", { id: name }, label), button(1, "next", "›"));
}

function choice(id, label, pressed, click) {
  return html("button", { id, type: "button", "aria-pressed": pressed, click }, label);
}

function siteControls(view, request, outcome, act) {
  const ofWarp = view.requests.filter(({ warp }) => warp === request.warp);
  const phase = outcome.phases[view.phase];
  const phaseLabel = phase ? phase.name : outcome.phases.length > 1 ? `all ${outcome.phases.length} phases` : "one phase";
  return html(
    "div",
    { class: "controls" },
    stepper("warp", `warp ${request.warp}`, ofWarp.length < view.requests.length, act),
    stepper("request", `request ${ofWarp.indexOf(request) + 1} of ${ofWarp.length}`, ofWarp.length > 1, act),
    stepper("phase", phaseLabel, outcome.phases.length > 1, act),
    request.advised &&
      html(
        "div",
        { class: "choices", role: "group", "aria-label": "Layout" },
        choice("as-written", "As written", !view.advised, () => act.setLayout(false)),
        choice("as-proposed", "Proposed", view.advised, () => act.setLayout(true)),
      ),
  );
}

function outcomeLine(request, outcome, phase) {
  const verdict = outcome.conflicts ? `▲ ${quantity(outcome.conflicts, "conflict")}` : "✓ no conflict";
  const details = [
    phase && `this phase takes ${quantity(phase.ways, "turn")}`,
    request.count > 1 && `made ${quantity(request.count, "time")}, by this warp or later ones`,
  ];
  return html(
    "p",
    { id: "outcome" },
    html("span", { class: outcome.conflicts ? "warning" : "good" }, verdict),
    `: this request takes ${quantity(outcome.wavefronts, "wavefront")}`,
    html("span", { class: "quiet" }, details.filter(Boolean).map((detail) => `; ${detail}`)),
  );
}

function siteFigures(kernel, site, view, act) {
  const request = view.requests[view.request];
  if (!request?.outcome.phases.length) return html("p", { class: "quiet" }, "No addresses were recorded here.");
  const advised = view.advised && Boolean(request.advised);
  const outcome = advised ? request.advised : request.outcome;
  const memory = memoryOf(kernel, kernel.variables[site.variable_index], advised);
  const phase = outcome.phases[view.phase];
  const drawn = phase ?? outcome.phases.reduce((worst, each) => (each.ways > worst.ways ? each : worst));
  const legend = "cells: bank · lanes: ○ served at once, ■ in conflict, + shared";
  const caption = `Turns that each bank takes${outcome.phases.length > 1 ? ` for ${drawn.name}` : ""}`;
  return [
    siteControls(view, request, outcome, act),
    outcomeLine(request, outcome, phase),
    html("figure", {}, html("figcaption", { class: "quiet" }, caption), drawBanks(memory, request, outcome, drawn)),
    arrayFigure(memory, laneMarkers(memory, request, outcome, phase), legend),
  ];
}

function showInspector(kernel, view, act) {
  const topic = view.topics[view.topic];
  if (!topic) {
    show("inspector", view.lines.length > 0 && html("p", {}, "This access never ran, so nothing is known about it."));
    return;
  }
  const focused = document.activeElement?.id;
  const tabs = view.topics.map((each, index) =>
    choice(`topic-${index}`, topicName(each), index === view.topic, () => act.setTopic(index)),
  );
  show(
    "inspector",
    tabs.length > 1 && html("div", { class: "choices", role: "group", "aria-label": "On this line" }, tabs),
    topic.finding ? findingBlock(topic.finding) : topic.site ? siteBlock(topic.site) : globalSiteBlock(topic.globalSite),
    topic.globalSite
      ? globalSiteFigures(topic.globalSite)
      : kernel.rule && (topic.site ? siteFigures(kernel, topic.site, view, act) : faultFigures(topic.finding)),
  );
  if (focused) byId(focused)?.focus({ preventScroll: true });
  show("announcement", (byId("outcome") ?? byId("inspector").querySelector("h3")).textContent);
}
