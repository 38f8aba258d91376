import { chosen, jobLink, nodeLink, viewLink } from "./address.js";
import { el } from "./dom.js";
import { amounts, between, count, moment, momentBy, nameOf, number } from "./format.js";
import { empty, facts, legend, menu, pager, panel, placeholder, shares } from "./parts.js";

const hour = 3600e3;
// Each horizon has its length, and the hours between its ticks.
const horizons = [["1h", 1, 0.25], ["3h", 3, 1], ["6h", 6, 2], ["12h", 12, 3], ["1d", 24, 6], ["3d", 72, 24], ["7d", 168, 48], ["30d", 720, 168]];
// past is the part of a horizon that is drawn before now.
const past = 0.12;

export function timeline(answer, { time }) {
  const { total, items } = answer.value ?? {};
  const whole = chosen("view") === "timeline";
  const horizon = horizons.find(([name]) => name === chosen("ahead"));
  return panel(
    "timeline", "Timeline",
    [
      !whole && total > items?.length && el("a", { href: viewLink("timeline") }, `All ${number(total)}`),
      menu("ahead", "Time ahead", horizon?.[0] ?? "", [["", "Fit"], ...horizons.map(([name]) => [name, `Next ${name}`])]),
    ],
    !items && placeholder(answer, "Reading…"),
    total === 0 && empty(chosen("q") ? "Nothing matches." : "Nothing runs, and nothing is held or booked."),
    items?.length > 0 && chart(items, time, horizon),
    legend({ running: "runs", held: "room held", promised: "promised", estimated: "estimated", reserved: "reserved or booked", maintenance: "maintenance" }),
    whole && items && pager(total, items.length),
  );
}

// fitting returns the shortest horizon that shows every start, and most ends.
function fitting(spans, now) {
  const ahead = (field) => spans.filter((span) => span[field]).map((span) => Date.parse(span[field]) - now).sort((a, b) => a - b);
  const ends = ahead("to");
  const needed = Math.max(1.2 * (ahead("from").at(-1) ?? 0), ends[Math.floor(0.75 * (ends.length - 1))] ?? 0);
  return horizons.find(([, hours]) => hours * hour >= needed) ?? horizons.at(-1);
}

export function chart(spans, time, horizon) {
  const now = Date.parse(time);
  const [, hours, tickHours] = horizon ?? fitting(spans, now);
  const [left, length] = [now - past * hours * hour, (1 + past) * hours * hour];
  const place = (times) => shares(length, Object.fromEntries(Object.entries(times).map(([name, at]) => [name, at - left])));

  const ticks = [];
  for (let at = new Date(now).setHours(0, 0, 0, 0); at < left + 0.95 * length; at += tickHours * hour) {
    if (at > now + 0.1 * length) {
      const label = tickHours < 24 ? moment(at, at) : new Date(at + 2 * hour).toLocaleDateString(undefined, { month: "short", day: "numeric" });
      ticks.push(el("span", { key: at, ...place({ from: at }) }, label));
    }
  }
  const bar = (style, from, to) => el("i", { key: style, class: [style, !to && "open"], ...place({ from, to: to ? Date.parse(to) : Infinity }) });
  const row = (span) => el(
    "tr.linked",
    { key: `${span.state} ${JSON.stringify(span.object)}` },
    el("td.job",
      el("a.name", { href: span.object.kind === "Node" ? nodeLink(span.object.name) : jobLink(span.object) }, nameOf(span.object)),
      facts(span.members > 1 && count(span.members, span.object.kind === "Node" ? "node" : "pod"), amounts(span.requests).slice(0, 2))),
    el("td.track", el("div", span.holds && bar("held", now, span.from), span.from && bar(span.state, Date.parse(span.from), span.to))),
    el("td.when", facts(describe(span, time))),
  );
  return el(
    "table.rows.chart",
    place({ now }),
    el("thead", el("tr", el("th.job"), el("th.track", el("div", el("span.now", place({ from: now }), "now"), ticks)), el("th.when"))),
    el("tbody", spans.map(row)),
  );
}

function describe({ state, holds, oneByOne, from, to }, now) {
  const starts = oneByOne ? "next starts" : "starts";
  const until = to && `until ${moment(to, now)}`;
  switch (state) {
    case "running":
      return to ? [Date.parse(to) < Date.parse(now) ? `overdue by ${between(to, now)}` : `ends by ${momentBy(to, now)}`] : ["no declared end"];
    case "promised":
      return [`${starts} by ${momentBy(from, now)}`, holds && "room held"];
    case "estimated":
      return [from ? `${starts} about ${momentBy(from, now)}` : "start not known", holds && "room held"];
    case "reserved":
      return ["reserved", until];
    default:
      return [state, `${moment(from, now)}${to ? `–${moment(to, from)}` : " on"}`];
  }
}
