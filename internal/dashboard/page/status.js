// Whether the figures can be believed, and who is reading them.

import { byId, el, patch } from "./dom.js";
import { duration, sentence } from "./format.js";

// Figures are old after lateSeconds, or after failingSeconds if the server knows what is wrong.
const lateSeconds = 10;
const failingSeconds = 5;

// showStatus takes the server's last word with the time at which it came, and any failure to get the next.
export function showStatus({ status, heard, failure }, overview) {
  const age = status?.edition && status.age + (Date.now() - heard) / 1000;
  const problem = failure?.message ?? status?.failure;
  const old = Boolean(failure) || (overview ? status.live && age > (problem ? failingSeconds : lateSeconds) : Boolean(problem));
  const chip = (state, text) => el("span.state", { key: state, class: state }, text);
  const chips = {
    reading: () => chip("reading", "Reading…"),
    old: () => chip("old", overview && status.live ? `${duration(age * 1000)} old` : "Not connected"),
    live: () => chip("live", "Live"),
    snapshot: () => chip("snapshot", `Snapshot of ${new Date(overview.time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" })}`),
  };
  patch(
    byId("status"),
    chips[old ? "old" : !overview ? "reading" : status.live ? "live" : "snapshot"](),
    status?.reader && [el("span.reader.name", status.reader), el("button", { id: "sign-out" }, "Sign out")],
  );
  patch(byId("warning"), old && el(
    "p",
    el("b", overview ? "These figures are old. " : "The cluster cannot be read. "),
    sentence(problem ?? "the dashboard has not caught up with the cluster"),
  ));
}
