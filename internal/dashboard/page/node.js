import { get } from "./api.js";
import { byId, el, fill, gauge, table } from "./dom.js";
import { amount, count, describeUse, inOrder } from "./format.js";

const dialog = byId("node");
const title = el("h2");
const body = el("div");
const close = el("button", "Close");
close.addEventListener("click", () => dialog.close());
dialog.append(el("div.title", title, close), body);

export function openNode(name) {
  title.textContent = name;
  fill(body);
  dialog.showModal();
  refreshNode();
}

export async function refreshNode() {
  if (!dialog.open) {
    return;
  }
  const name = title.textContent;
  const content = await get("node", { name }).then(describe, (failure) => el("p.failure", failure.message));
  if (title.textContent === name) {
    fill(body, content);
  }
}

const meter = (name, use, text) => el("div.meter", el("span", name), gauge(el("span.gauge"), use), el("span.faint", text));
const chips = (texts) => el("p.chips", texts.map((text) => el("span", text)));

function describe(node) {
  const part = (heading, items, show) => items?.length > 0 && [el("h3", heading), show(items)];
  return [
    node.cordoned && el("p.failure", "It is cordoned."),
    node.notReady && el("p.failure", "It is not ready."),
    inOrder(Object.keys(node.use)).map((name) => meter(name, node.use[name], describeUse(name, node.use[name]))),
    node.reported && el("p.faint", `Load was last reported at ${new Date(node.reported).toLocaleString()}.`),
    part("GPUs", node.gpus, (cards) => el("div", cards.map(describeCard))),
    part("CPUs, by NUMA zone", node.cpus, describeCPUs),
    part(`On the node: ${count(node.pods, "pod")}`, node.tenants, (tenants) => table(["Name", "Holds"], tenants.map(describeTenant))),
    part("Taints", node.taints, (taints) => chips(taints.map(({ key, value, effect }) => `${key}${value ? `=${value}` : ""}:${effect}`))),
    part("Labels", Object.entries(node.labels ?? {}), (labels) => chips(labels.map((label) => label.join("=")))),
  ];
}

function describeCard(card) {
  return meter(`card ${card.minor}`, card, card.unhealthy ? "unhealthy" : `${card.requested}%${card.reserved > 0 ? ` · ${card.reserved}% reserved` : ""}`);
}

function describeCPUs(cpus) {
  const box = (cpu) => Object.assign(el(`span.${cpu.state}`, String(cpu.id)), { title: `socket ${cpu.socket}, core ${cpu.core}: ${cpu.state}` });
  return el("div", [...Map.groupBy(cpus, (cpu) => cpu.zone)].map(([zone, inZone]) => el("p.cpus", el("b", `zone ${zone}`), inZone.map(box))));
}

function describeTenant(tenant) {
  const holds = [
    ...inOrder(Object.keys(tenant.held ?? {})).map((name) => `${amount(name, tenant.held[name])} ${name}`),
    ...Object.entries(tenant.gpus ?? {}).map(([minor, share]) => `${share}% of card ${minor}`),
    tenant.cpus && `CPUs ${tenant.cpus}`,
  ];
  return [[tenant.name, tenant.kind !== "Pod" && el("span.tag", tenant.kind), tenant.nominated && el("span.tag", "nominated")], holds.filter(Boolean).join(", ")];
}
