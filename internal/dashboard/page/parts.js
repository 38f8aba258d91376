// What several views are made of.

import { chosen, link } from "./address.js";
import { el } from "./dom.js";
import { number, roughly, sentence } from "./format.js";

export const pageSize = 100;

export const chosenPage = () => Math.min(Math.max(Number.parseInt(chosen("page")) || 1, 1), 1e6);

export const panel = (id, title, controls, ...content) =>
  el("section.panel", { id, key: id, "aria-label": title }, el("div.title", el("h2", title), controls), content);

export const part = (heading, ...content) => el("section", { key: heading }, el("h3", heading), content);
export const empty = (text) => el("p.empty", text);
export const tag = (style, text = style) => el("span.tag", { class: style }, text);
export const legend = (entries) => el("p.legend", Object.entries(entries).map(([style, text]) => text && el("span", { class: style }, text)));
export const placeholder = (answer, text) => (answer.failure ? el("p.failure", sentence(answer.failure.message)) : el("p.faint", text));

// facts lists short phrases, none of which is broken across lines while it fits on one.
export const facts = (...phrases) => el("span.facts", phrases.flat().filter(Boolean).map((phrase, i) => [i > 0 && " ", el("span", phrase)]));

// table takes the first cell of each row for its key, if that is text.
export function table(titles, rows) {
  const row = (cell) => (cells) => el("tr", { key: cells[0].attributes?.href ?? String(cells[0]) }, cells.map((content) => el(cell, content)));
  return el("div.scrolls", el("table.figures", el("thead", row("th")(titles)), el("tbody", rows.map(row("td")))));
}

// menu sets the choice of that name in the address.
export const menu = (name, label, value, options) =>
  el("select", { key: name, name, value, "aria-label": label }, options.map(([value, text]) => el("option", { key: value, value }, text)));

export function pager(total, shown) {
  const page = chosenPage();
  const first = (page - 1) * pageSize;
  const step = (text, to, possible) => el("a.button", { key: text, href: possible && link({ page: to > 1 && to }), "aria-disabled": !possible && "true" }, text);
  return (total > pageSize || page > 1) && el(
    "nav.pager",
    { "aria-label": "Pages" },
    el("span.faint", shown > 0 ? `${number(first + 1)}–${number(first + shown)} of ${number(total)}` : `${number(total)} in all`),
    step("Previous", Math.min(page - 1, Math.ceil(total / pageSize)), page > 1),
    step("Next", page + 1, first + pageSize < total),
  );
}

// shares hands amounts to the style sheet, as percentages of a whole.
export function shares(whole, amounts) {
  const share = (amount) => (whole > 0 ? Math.min(Math.max(amount / whole, 0), 1) : Number(amount > 0));
  return Object.fromEntries(Object.entries(amounts).map(([name, amount]) => [`--${name}`, `${(100 * share(amount)).toFixed(2)}%`]));
}

export function gaugeAttributes({ capacity = 0, requested = 0, reserved = 0, held = 0, measured }) {
  const ends = { requested, reserved: requested + reserved, held: requested + reserved + held, measured: measured ?? 0 };
  return { ...shares(capacity, ends), "--mark": measured === undefined ? "transparent" : "var(--text)" };
}

export const gauge = (use) => el("span.gauge", gaugeAttributes(use));

export function describeUse(resource, use) {
  const figure = (name, words = name) => use[name] > 0 && `${roughly(resource, use[name])} ${words}`;
  return [
    `${roughly(resource, use.requested ?? 0)} of ${roughly(resource, use.capacity ?? 0)}`,
    figure("reserved"), figure("held"), figure("measured"), figure("excess", "more in use than is offered"),
  ].filter(Boolean);
}

export function total(nodes, resource) {
  const sum = { capacity: 0, requested: 0, free: 0 };
  for (const node of nodes) {
    for (const [name, value] of Object.entries(node.use[resource] ?? {})) {
      sum[name] = (sum[name] ?? 0) + value;
    }
  }
  return sum;
}

export const sumOf = (list, field) => list.reduce((sum, item) => sum + (item[field] ?? 0), 0);
