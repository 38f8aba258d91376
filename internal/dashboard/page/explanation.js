import { el } from "./dom.js";
import { count, moment, nameOf, quantities, sentence, some } from "./format.js";
import { part, table } from "./parts.js";

export const describeExplanation = (e, now) => [e.history && describeHistory(e.history, now), describeState(e)];

function describeHistory({ ending, at, detail, evictions }, now) {
  return part(
    "What has happened",
    ending && el("p", sentence([ending === "Gone" ? "it no longer exists" : `it ${ending.toLowerCase()}${at ? ` at ${moment(at, now)}` : ""}`, detail].filter(Boolean).join(": "))),
    evictions?.slice(-5).map(({ pod, at, message }) => el("p.faint", `${pod.name} was evicted at ${moment(at, now)}. ${message}`)),
  );
}

function describeState(e) {
  if (e.state === "Fits") {
    return el("p", e.outcome?.evictions ? "Room can be made for it. " : "The cluster has room for it. ", describeOutcome(e.outcome));
  }
  if (e.state !== "Waiting") {
    return !e.history?.ending && el("p", e.state === "Placed" ? "It has its nodes." : "It has ended.");
  }
  const subject = e.backlog ? "the next pod" : "it";
  const suggestions = e.suggestions ?? [];
  return [
    part("What stands in the way", el("ol", e.obstacles?.map(describeObstacle)), e.nodesHaveRoom && el("p.good", "Beyond that, the nodes have room.")),
    part(
      suggestions.length > 1 ? `Any one of these would let ${subject} run` : `What would let ${subject} run`,
      el("ol.suggestions", suggestions.map(describeSuggestion)),
      e.withheld > 0 && el("p.faint", `Left out: ${count(e.withheld, "change")} to nodes or quotas that you may not see. An administrator can.`),
      e.incomplete && el("p.faint", "The search ran out of time. The berth explain command can search for longer."),
      !e.incomplete && !e.withheld && suggestions.length === 0 && el("p.faint", "No change to nodes, quotas, requests or tolerations let it run in a trial."),
    ),
    e.backlog?.suggestions && part(`What would let all ${count(e.backlog.members, "pod")} run`, el("ol", e.backlog.suggestions.map(describeSuggestion))),
  ];
}

function describeObstacle({ summary, quota, nodes, domains, notes }) {
  return el(
    "li",
    el("p", sentence(summary)),
    quota && table(["Resource", "Used", "Requested", quota.limit, "Short"], quota.resources.map((r) => [r.resource, r.used, r.requested, r.limit, el("b.bad", r.short)])),
    domains?.nearest && table(["Domain", "Room for", "Short"], domains.nearest.map((d) => [d.name, `${d.fit} of ${domains.members}`, el("b.bad", quantities(d.short))])),
    nodes?.objections?.map(({ nodes, reason }) => el("p.faint", `${count(nodes, "node")}: ${reason.replace(/^node\(s\) (were )?/, "")}`)),
    !domains && nodes?.nearest && el("p.faint", `The nearest fit, ${nodes.nearest}, is short of `, el("b.bad", quantities(nodes.short)), "."),
    notes?.map((note) => el("p.faint", sentence(note))),
  );
}

function describeSuggestion({ changes, outcome }) {
  const awaited = changes.flatMap((change) => change.pods ?? []).map((pod) => nameOf(pod.object));
  return el(
    "li",
    el("p.good", sentence(changes.map((change) => change.summary).join(", and "))),
    el("p.faint", awaited.length > 0 && `${some(awaited)}. `, describeOutcome(outcome)),
  );
}

function describeOutcome(outcome) {
  const nodes = [...new Set(outcome?.placements?.map(({ node }) => node))].sort();
  const victims = outcome?.evictions?.map(({ object }) => object.name && nameOf(object)) ?? [];
  return [
    nodes.length > 0 && `It would go to ${some(nodes)}. `,
    victims.length > 0 && el("b.bad", `It would evict ${victims.every(Boolean) ? some(victims) : count(victims.length, "pod")}.`),
  ];
}
