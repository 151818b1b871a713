// Building elements. Text from the report only ever enters the page as text nodes and attribute values.
"use strict";

const SVG = "http://www.w3.org/2000/svg";
const CONTROL_CHARACTERS = /[\0-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]/g;

const byId = (id) => document.getElementById(id);
const figure = new Intl.NumberFormat("en-US").format;
const compact = new Intl.NumberFormat("en-US", { notation: "compact", maximumSignificantDigits: 3 }).format;
const brief = (count) => (count < 1e5 ? figure(count) : compact(count));
const quantity = (count, one, many = one + "s") => `${figure(count)} ${count === 1 ? one : many}`;
const sum = (items, key) => items.reduce((total, item) => total + item[key], 0);
const distinct = (items) => [...new Set(items)];
const placeName = (place) => (place.line ? `${place.file}:${place.line}` : place.file);
const callName = (place) => (place.column ? `${placeName(place)}:${place.column}` : placeName(place));
const share = (part, whole) => `--share:${whole ? (100 * part) / whole : 0}%`;

function visible(text) {
  return String(text).replace(CONTROL_CHARACTERS, (c) => `\\u${c.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

// An attribute that is a function is a listener. Children that are null, false or undefined are left out.
function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else if (value !== undefined) node.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) {
    if (child !== null && child !== false && child !== undefined) {
      node.append(child instanceof Node ? child : visible(child));
    }
  }
  return node;
}

const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) => fill(document.createElementNS(SVG, tag), attributes, children);

function show(id, ...children) {
  byId(id).replaceChildren();
  fill(byId(id), {}, children);
}

// Messages mark names with `backticks`.
function prose(text) {
  return text.split("`").map((part, index) => (index % 2 ? html("code", {}, part) : part));
}

function markChosen(list, option) {
  list.querySelector('[aria-selected="true"]')?.setAttribute("aria-selected", "false");
  list.setAttribute("aria-activedescendant", option?.id ?? "");
  if (!option) return;
  option.setAttribute("aria-selected", "true");
  const box = option.getBoundingClientRect();
  const visibleBox = list.getBoundingClientRect();
  if (box.top < visibleBox.top + 30 || box.bottom > visibleBox.bottom) {
    list.scrollTop += box.top - visibleBox.top - visibleBox.height / 3;
  }
}
