import { byId, el, fill, gauge } from "./dom.js";
import { allGPUs, count, describeUse, number, percent } from "./format.js";

export function total(nodes, resource) {
  const sum = { capacity: 0, requested: 0, reserved: 0 };
  for (const node of nodes) {
    for (const [part, value] of Object.entries(node.use[resource] ?? {})) {
      sum[part] = (sum[part] ?? 0) + value;
    }
  }
  return sum;
}

const card = (title, figure, ...details) => el("div.panel", el("h3", title), el("strong", figure), details);

export function showSummary({ nodes, jobs }) {
  const closed = nodes.filter((node) => node.cordoned || node.notReady).length;
  const sum = (list, field) => list.reduce((n, item) => n + item[field], 0);
  const resources = [["cpu", "CPU"], ["memory", "Memory"], [allGPUs, "GPUs"]].map(([resource, title]) => {
    const use = total(nodes, resource);
    return use.capacity > 0 && card(title, percent(use.requested, use.capacity), gauge(el("div.gauge"), use), el("p", describeUse(resource, use)));
  });
  fill(
    byId("summary"),
    card("Nodes", number(nodes.length), el("p", count(sum(nodes, "pods"), "pod"), closed > 0 && ` · ${count(closed, "node")} closed`)),
    resources,
    card("Waiting jobs", number(jobs.length), el("p", count(sum(jobs, "members"), "member"))),
  );
}
