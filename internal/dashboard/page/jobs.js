import { get } from "./api.js";
import { byId, el, fill } from "./dom.js";
import { describeExplanation } from "./explanation.js";
import { age, count, nameOf, quantities, sentence } from "./format.js";

const maxRows = 100;
const [queue, rest, filter] = ["queue", "queue-rest", "job-filter"].map(byId);
const words = { Nodes: "nodes", Quota: "quota", Gang: "gang", Invalid: "invalid", SchedulingGates: "gated", Error: "error" };
let overview;
// Rows last from one reading to the next, so that an open one stays open.
let rows = new Map();

export function showJobs(next) {
  overview = next;
  draw();
  for (const row of rows.values()) {
    explain(row);
  }
}

function draw() {
  const wanted = filter.value.trim().toLowerCase();
  const jobs = overview.jobs.filter((job) => [nameOf(job.object), job.quota, job.obstacle?.summary].join(" ").toLowerCase().includes(wanted));
  rows = new Map(jobs.slice(0, maxRows).map((job) => {
    const key = JSON.stringify(job.object);
    const row = rows.get(key) ?? newRow(job.object);
    fill(row.element.firstChild, summarise(job));
    return [key, row];
  }));

  const elements = [...rows.values()].map(({ element }) => element);
  if (elements.length === 0) {
    fill(queue, el("p.empty", overview.jobs.length > 0 ? "No waiting job matches." : "No jobs are waiting."));
  } else if (elements.length !== queue.children.length || elements.some((element, i) => element !== queue.children[i])) {
    fill(queue, elements);
  }
  fill(
    rest,
    jobs.length > maxRows && `Search to see any of the other ${count(jobs.length - maxRows, "job")}. `,
    overview.otherSchedulers > 0 && `Not shown: ${count(overview.otherSchedulers, "job")} of other schedulers.`,
  );
}

function newRow(object) {
  const row = { object, element: el("details", el("summary"), el("div.explanation", el("p.faint", "Running trials…"))) };
  row.element.addEventListener("toggle", () => explain(row));
  return row;
}

function summarise(job) {
  const facts = [
    job.gangs ? `gang of ${job.members}` : job.object.kind.toLowerCase(),
    quantities(job.requests),
    job.quota && `quota ${job.quota}`,
    job.priority !== 0 && `priority ${job.priority}`,
  ];
  const word = words[job.obstacle?.kind] ?? "fits";
  return [
    el("span.faint", String(job.position)),
    el("span", el("b", nameOf(job.object)), el("small.faint", facts.filter(Boolean).join(" · "))),
    el(`span.tag.${word}`, word),
    el("span.reason", sentence(job.obstacle?.summary ?? (job.evictions ? `it can start by evicting ${count(job.evictions, "pod")}` : "the cluster has room for it"))),
    el("span.faint", age(job.created, overview.time)),
  ];
}

async function explain(row) {
  if (!row.element.open || row.asking) {
    return;
  }
  row.asking = true;
  fill(row.element.lastChild, await get("explanation", row.object).then(describeExplanation, (failure) => el("p.failure", failure.message)));
  row.asking = false;
}

filter.addEventListener("input", draw);
