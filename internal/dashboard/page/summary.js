import { viewLink } from "./address.js";
import { el } from "./dom.js";
import { allGPUs, count, number, percent } from "./format.js";
import { describeUse, facts, gauge, sumOf, total } from "./parts.js";

const card = (title, href, figure, unit, ...details) =>
  el("a.panel", { key: title, href }, el("h2", title), el("p", el("strong", figure), " ", el("span.faint", unit)), details);

export function summary({ nodes, jobs }) {
  return el(
    "section",
    { id: "summary", "aria-label": "Summary" },
    card("Queue", viewLink("queue"), number(jobs.waiting), jobs.waiting === 1 ? "job waits" : "jobs wait",
      facts(count(jobs.members, "pod"), jobs.holding > 0 && `${number(jobs.holding)} with room held`)),
    nodes ? cluster(nodes) : card("Running", viewLink("timeline"), number(jobs.running), jobs.running === 1 ? "job" : "jobs"),
  );
}

function cluster(nodes) {
  const closed = nodes.filter((node) => node.closed).length;
  const gpus = total(nodes, allGPUs);
  const unhealthy = sumOf(nodes, "unhealthyGPUs");
  return [
    (gpus.capacity > 0 || unhealthy > 0) && card(
      "GPUs", viewLink("nodes", { resource: allGPUs, show: "free", sort: "free" }), number(sumOf(nodes, "freeGPUs")), "free",
      gauge(gpus), facts(describeUse(allGPUs, gpus), unhealthy > 0 && `${number(unhealthy)} unhealthy`),
    ),
    [["cpu", "CPU"], ["memory", "Memory"]].map(([resource, title]) => {
      const use = total(nodes, resource);
      return use.capacity > 0 && card(title, viewLink("nodes", { resource }), percent(use.requested, use.capacity), "requested", gauge(use), facts(describeUse(resource, use)));
    }),
    card("Nodes", viewLink("nodes"), number(nodes.length), "", facts(count(sumOf(nodes, "pods"), "pod"), closed > 0 && `${count(closed, "node")} closed`)),
  ];
}
