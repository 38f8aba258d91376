import { chosen, chosenJob, closed, followAddress, go, link, viewLink } from "./address.js";
import { Answer, request } from "./api.js";
import { byId, el, keepingPlace, patch } from "./dom.js";
import { nameOf, some } from "./format.js";
import { jobDetails, jobTable, waits } from "./jobs.js";
import { foundNodes, nodeMap, steerMap } from "./map.js";
import { nodeDetails } from "./node.js";
import { chosenPage, pageSize } from "./parts.js";
import { foundQuotas, quotaDetails, quotaTree } from "./quotas.js";
import { askForToken } from "./session.js";
import { showStatus } from "./status.js";
import { summary } from "./summary.js";
import { timeline } from "./timeline.js";

const pollMilliseconds = 1000;
// An explanation is dear, so it is renewed only when the job's reason changes, or after this long.
const explainMilliseconds = 30_000;
const spansAtAGlance = 8;

const [overview, jobs, spans] = ["overview", "jobs", "timeline"].map((route) => new Answer(route, { arrived: update, keep: true }));
const [job, node] = ["job", "node"].map((route) => new Answer(route, { arrived: update }));
const explanation = new Answer("explanation", { arrived: update, seconds: 60 });
const server = { status: undefined, heard: 0, failure: undefined };
let pressed = false;
let opened = { address: "", at: 0, from: null };

const views = { "": "Overview", queue: "Queue", nodes: "Nodes", quotas: "Quotas", timeline: "Timeline" };
const offered = (view) => Object.hasOwn(views, view) && (view !== "nodes" || Boolean(overview.value?.nodes));
const chosenView = () => (offered(chosen("view")) ? chosen("view") : "");

function ask(edition) {
  const [view, q] = [chosenView(), chosen("q")];
  const page = { q, offset: (chosenPage() - 1) * pageSize, limit: pageSize };
  overview.want({}, edition);
  jobs.want(["", "queue"].includes(view) && page, edition);
  spans.want(view === "timeline" ? page : view === "" && !q && { limit: spansAtAGlance }, edition);
  node.want(chosen("node") && { name: chosen("node") }, edition);
  job.want(chosenJob(), edition);
  const subject = job.value ? waits(job.value) && job.value.object : job.failure && chosenJob();
  const period = server.status.live && Math.floor((performance.now() - opened.at) / explainMilliseconds);
  explanation.want(subject, `${job.value?.obstacle?.summary} ${period}`);
}

function sections(cluster) {
  const parts = {
    queue: () => jobTable(jobs, cluster), nodes: () => nodeMap(cluster), quotas: () => quotaTree(cluster), timeline: () => timeline(spans, cluster),
  };
  if (chosenView()) {
    return parts[chosenView()]();
  }
  const pair = el("div.pair", cluster.nodes && (!chosen("q") || foundNodes(cluster).length > 0) && parts.nodes(), foundQuotas(cluster).length > 0 && parts.quotas());
  return chosen("q") ? [pair, parts.queue()] : [summary(cluster), pair, parts.timeline(), parts.queue()];
}

// details returns the kind, the name and the content of what is open.
function details(cluster) {
  if (chosenJob()) {
    const object = job.value?.object ?? chosenJob();
    return [object.kind.split(".")[0], nameOf(object), jobDetails(job, explanation, cluster)];
  }
  if (chosen("node")) {
    return ["Node", chosen("node"), nodeDetails(node, cluster.time)];
  }
  return chosen("quota") ? ["Quota", chosen("quota"), quotaDetails(cluster, chosen("quota"))] : [];
}

function draw(cluster) {
  patch(byId("cluster"), cluster.cluster);
  patch(byId("views"), Object.keys(views).filter(offered).map((view) =>
    el("a", { key: view, href: viewLink(view), "aria-current": view === chosenView() && "page" }, views[view])));
  keepingPlace(() => patch(byId("main"), cluster.warnings?.map((warning) => el("p.notice", { key: warning }, warning)), sections(cluster)));
  patch(
    byId("basis"),
    cluster.namespaces && `Your rights show ${cluster.namespaces.length > 0 ? `the jobs in ${some(cluster.namespaces)}` : "no namespace that has jobs"}. `,
    `Answers come from the scheduler's engine, run on a copy of the cluster${cluster.configuration ? ` with ${cluster.configuration}` : ""}.`,
  );
  const [kind, name, content] = details(cluster);
  document.title = [name ?? (chosen("q") || views[chosenView()]), "Berth"].join(" · ");
  byId("details").hidden = !kind;
  patch(byId("details"), kind && [el("div.title", el("h2", el("small", kind), el("span.name", name)), el("a.button", { href: closed() }, "Close")), content]);
  moveFocus();
}

// moveFocus takes the focus into the details when they open, and back when they close.
function moveFocus() {
  const address = ["job", "node", "quota"].map(chosen).join("");
  if (address !== opened.address) {
    opened = { address, at: performance.now(), from: opened.address ? opened.from : document.activeElement };
    byId("details").scrollTo(0, 0);
    (address ? byId("details") : opened.from)?.focus({ preventScroll: true });
  }
}

function update() {
  if (server.status?.edition) {
    ask(server.status.edition);
  }
  // Nothing moves between the press of a button and its click.
  if (overview.value && !pressed) {
    draw(overview.value);
  }
  const lapse = [overview, jobs, spans, job, node].find((answer) => answer.lapse)?.lapse;
  showStatus({ ...server, failure: server.failure ?? lapse }, overview.value);
}

async function poll() {
  try {
    Object.assign(server, { status: await request("status"), heard: Date.now(), failure: undefined });
    [overview, jobs, spans, job, node, explanation].forEach((answer) => answer.retry());
  } catch (failure) {
    if (failure.status === 401) {
      return askForToken();
    }
    server.failure = failure;
  }
  // A hidden page gets no frames, so it leaves the server alone.
  setTimeout(() => requestAnimationFrame(poll), pollMilliseconds);
  update();
}

function release() {
  if (pressed) {
    pressed = false;
    setTimeout(update);
  }
}

addEventListener("pointerdown", ({ button }) => (pressed = button === 0));
addEventListener("pointermove", ({ buttons }) => buttons === 0 && release());
["pointerup", "pointercancel", "change", "keydown"].forEach((type) => addEventListener(type, release));
addEventListener("visibilitychange", update);

const search = byId("search");
// Typing makes one step in the history, not one for each letter.
let typing = false;
search.value = chosen("q");
search.addEventListener("input", () => {
  go(link({ q: search.value.trim(), page: null, job: null, node: null, quota: null }), { replace: typing });
  typing = true;
  search.focus();
});
search.addEventListener("blur", () => (typing = false));
addEventListener("popstate", () => (typing = false));
addEventListener("keydown", (event) => {
  if (event.key === "Escape" && opened.address) {
    go(closed());
  } else if (event.key === "/" && !event.target.matches("input, select")) {
    event.preventDefault();
    search.select();
  }
});

followAddress(() => {
  if (search.value.trim() !== chosen("q")) {
    search.value = chosen("q");
  }
  update();
});
steerMap(update);
poll();
