import { jobLink } from "./address.js";
import { el } from "./dom.js";
import { amounts, count, inOrder, nameOf } from "./format.js";
import { describeUse, facts, gauge, part, placeholder, table, tag } from "./parts.js";
import { chart } from "./timeline.js";

const meter = (name, use, phrases) => el("div.meter", { key: name }, el("span.name", name), gauge(use), facts(phrases));
const chips = (texts) => el("p.chips", texts.map((text) => el("span.name", { key: text }, text)));

export function nodeDetails(answer, now) {
  const node = answer.value;
  if (!node) {
    return placeholder(answer, "Reading…");
  }
  const list = (heading, items, show) => items?.length > 0 && part(heading, show(items));
  return [
    node.closed && el("p.failure", `It is ${node.closed}, so none of its room counts as free.`),
    part("Room", inOrder(Object.keys(node.use)).map((name) => meter(name, node.use[name], describeUse(name, node.use[name]))),
      node.reported && el("p.faint", `Load was last reported at ${new Date(node.reported).toLocaleString()}.`)),
    (node.occupants.length > 0 || node.hidden > 0) && part(
      "On the node",
      node.occupants.length > 0 && table(["Name", "Takes"], node.occupants.map(describeOccupant)),
      node.hidden > 0 && el("p.faint", `${count(node.hidden, "other")} that you may not see.`),
    ),
    list("Timeline", node.spans, (spans) => chart(spans, now)),
    list("GPUs", node.gpus, (cards) => cards.map(describeCard)),
    list("CPUs, by NUMA zone", node.cpus, describeCPUs),
    list("Taints", node.taints, (taints) => chips(taints.map(({ key, value, effect }) => `${key}${value ? `=${value}` : ""}:${effect}`))),
    list("Labels", Object.entries(node.labels ?? {}), (labels) => chips(labels.map((label) => label.join("=")))),
  ];
}

function describeCard(card) {
  const kept = ["reserved", "held"].map((state) => card[state] > 0 && `${card[state]}% ${state}`);
  return meter(`card ${card.minor}`, card, card.unhealthy ? [el("span.bad", "unhealthy"), card.excess > 0 && "in use"] : [`${card.requested ?? 0}%`, ...kept]);
}

function describeCPUs(cpus) {
  const box = (cpu) => el("span", { class: cpu.state, title: `socket ${cpu.socket}, core ${cpu.core}: ${cpu.state}` }, String(cpu.id));
  return [...Map.groupBy(cpus, (cpu) => cpu.zone)].map(([zone, inZone]) => el("p.cpus", el("b", `zone ${zone}`), inZone.map(box)));
}

function describeOccupant({ object, state, takes, gpus, cpus }) {
  return [
    el("a.name", { href: jobLink(object) }, nameOf(object), state !== "running" && [" ", tag(state)]),
    facts(amounts(takes), Object.entries(gpus ?? {}).map(([minor, share]) => `${share}% of card ${minor}`), cpus && `CPUs ${cpus}`),
  ];
}
