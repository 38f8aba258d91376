import { chosen, jobLink, nodeLink, quotaLink, viewLink } from "./address.js";
import { el } from "./dom.js";
import { describeExplanation } from "./explanation.js";
import { amounts, between, count, momentBy, nameOf, number, sentence } from "./format.js";
import { empty, facts, pager, panel, part, placeholder, table, tag } from "./parts.js";

const obstacles = { Nodes: "nodes", Quota: "quota", Gang: "gang", Invalid: "invalid", SchedulingGates: "gated", OtherScheduler: "other scheduler", StartTime: "booked", Error: "error" };

export const waits = (job) => job.waiting > 0;

export function jobTable(answer, { time, jobs: totals }) {
  const search = chosen("q");
  const { total, items } = answer.value ?? {};
  const others = !search && totals.foreign > 0 && el("a", { href: viewLink("queue", { q: "scheduler/other" }) }, `${count(totals.foreign, "job")} of other schedulers`);
  return panel(
    "jobs", search ? "Jobs" : "Queue", others,
    !items && placeholder(answer, "Reading…"),
    total === 0 && empty(search ? "No job matches." : "No jobs are waiting."),
    items?.length > 0 && el(
      "table.rows",
      { id: "queue" },
      el("thead", el("tr", el("th", { title: "Its place in the scheduler's order, where each pod of a sweep and each booking has one" }, "#"),
        ["Job", "Why it waits", "Starts", "Age"].map((title) => el("th", title)))),
      el("tbody", items.map((job) => row(job, time))),
    ),
    items && pager(total, items.length),
  );
}

function row(job, now) {
  const href = jobLink(job.object);
  return el(
    "tr.linked",
    { key: JSON.stringify(job.object), "aria-current": href === location.search && "true" },
    el("td.position", job.position > 0 && number(job.position)),
    el("td.job", el("a.name", { href }, nameOf(job.object)), facts(size(job), amounts(job.requests), job.quota && `quota ${job.quota}`, job.priority && `priority ${job.priority}`)),
    el("td.reason", tags(job), el("span", reason(job))),
    el("td.start", start(job, now)),
    el("td.age", between(job.created, now)),
  );
}

function size({ object, gang, waiting, running }) {
  const kind = object.kind.split(".")[0];
  if (gang) {
    return `gang of ${number(waiting + running)}`;
  }
  if (kind === "Pod" || kind === "Reservation") {
    return kind;
  }
  return `${kind}, ${waiting > 0 && running > 0 ? `${number(waiting)} of ${number(waiting + running)} pods waiting` : count(waiting + running, "pod")}`;
}

function tags(job) {
  const word = waits(job) ? (job.obstacle ? (obstacles[job.obstacle.kind] ?? "waiting") : "fits") : job.state;
  return [tag(word.split(" ")[0], word), job.holds && tag("held", "room held"), job.broken && tag("invalid", "broken")];
}

function reason(job) {
  if (!waits(job)) {
    return `On ${count(job.nodes, "node")}.`;
  }
  return sentence(job.obstacle?.summary ?? (job.evictions ? `it can start by evicting ${count(job.evictions, "pod")}` : "the cluster has room for it"));
}

function start({ start, ...job }, now) {
  if (!start) {
    return waits(job) && el("span.faint.unknown", job.obstacle ? "not known" : "now");
  }
  return [el("b", `${start.promised ? "by" : "about"} ${momentBy(start.time, now)}`), " ", facts(`in ${between(now, start.time)}`, start.promised ? "promised" : "estimate", job.oneByOne && "for the next pod")];
}

export function jobDetails(answer, explanation, { time, nodes, quotas }) {
  const job = answer.value;
  // A job that has ended has only an explanation.
  const why = explanation.value ? describeExplanation(explanation.value, time) : placeholder(explanation, "Running trials…");
  if (!job) {
    return answer.failure ? el("div.explanation", why) : el("p.faint", "Reading…");
  }
  const entry = (term, ...value) => value[0] && el("div", { key: term }, el("dt", term), el("dd", value));
  const member = ({ object, node }) => [nameOf(object), node ? el(nodes ? "a.name" : "span.name", { href: nodes ? nodeLink(node) : undefined }, node) : "waiting"];
  const more = job.waiting + job.running - job.members.length;
  return [
    el("p.reason", tags(job), el("span", reason(job))),
    el(
      "dl",
      entry("Size", size(job)), entry("In the queue", job.position > 0 && `number ${number(job.position)}`), entry("Starts", start(job, time)),
      entry("Age", between(job.created, time)), entry("Priority", job.priority && String(job.priority)),
      entry("Quota", quotas.some(({ name }) => name === job.quota) ? el("a.name", { href: quotaLink(job.quota) }, job.quota) : job.quota),
      el("div.wide", el("dt", waits(job) ? "Waits for" : "Takes"), el("dd", facts(amounts(job.requests)))),
    ),
    waits(job) && el("div.explanation", why),
    part("Members", table(["Name", "Node"], job.members.map(member)), more > 0 && el("p.faint", `And ${number(more)} more.`)),
  ];
}
