import { newOverview } from "./api.js";
import { byId, el, fill } from "./dom.js";
import { showJobs } from "./jobs.js";
import { showMap } from "./map.js";
import { refreshNode } from "./node.js";
import { showQuotas } from "./quotas.js";
import { showSummary } from "./summary.js";

const pollMilliseconds = 2000;
let overview;

function show() {
  const time = new Date(overview.time);
  byId("cluster").textContent = overview.cluster;
  byId("time").textContent = overview.live ? `Live · ${time.toLocaleTimeString()}` : `Snapshot of ${time.toLocaleString()}`;
  byId("basis").textContent = `Answers come from the scheduler's engine, run on a copy of the cluster with ${overview.configuration}.`;
  document.querySelector("main").hidden = false;
  for (const part of [showSummary, showMap, showQuotas, showJobs, refreshNode]) {
    part(overview);
  }
}

function showAlerts(failure) {
  byId("time").classList.toggle("live", !failure && overview.live);
  fill(
    byId("alerts"),
    failure && el("p.failure", `The cluster cannot be read${overview ? ", so these figures are old" : ""}: ${failure.message}`),
    overview?.warnings?.map((warning) => el("p", warning)),
  );
}

async function poll() {
  try {
    const next = await newOverview();
    if (next) {
      overview = next;
      show();
    }
    showAlerts();
  } catch (failure) {
    showAlerts(failure);
  }
  if (overview?.live !== false) {
    // A hidden page gets no frames, so it leaves the cluster alone.
    setTimeout(() => requestAnimationFrame(poll), pollMilliseconds);
  }
}

poll();
