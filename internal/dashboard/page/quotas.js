import { chosen, quotaLink, viewLink } from "./address.js";
import { el } from "./dom.js";
import { amount, count, inBytes, inOrder, matches, number } from "./format.js";
import { empty, facts, legend, panel, part, shares, table } from "./parts.js";

export const foundQuotas = ({ quotas }) => quotas.filter((quota) => matches(chosen("q"), "quota", quota.name));

const key = () => legend({ requested: "within the min", borrowed: "borrowed", lent: "lent", waiting: "waiting", min: "min", share: "share" });
const rowsOf = ({ resources }) => inOrder(resources.map((row) => row.resource)).map((name) => resources.find((row) => row.resource === name));
const problems = (quota) => quota.problems?.map((problem) => el("p.failure", problem));

export function quotaTree(overview) {
  const quotas = foundQuotas(overview);
  const branch = (quota) => el(
    "div.branch",
    { key: quota.name, "--depth": chosen("q") ? 0 : quota.depth },
    el("p", el("a.name", { href: quotaLink(quota.name) }, quota.name), quota.pool && facts(`pool of ${count(quota.pool.nodes, "node")}`, quota.pool.selector)),
    rowsOf(quota).map(account),
    problems(quota),
  );
  return panel("quotas", "Quotas", null, el("div", { id: "tree" }, quotas.length > 0 ? quotas.map(branch) : empty("There are no quotas to show.")), key());
}

function account(row) {
  const { resource, used, min, max } = row;
  const figure = (name) => row[name] > 0 && `${amount(resource, row[name])} ${name}`;
  return el(
    "div.account",
    { key: resource },
    el("span.name", resource),
    facts(
      el("b", `${amount(resource, used)} used`), figure("borrowed"), figure("lent"), figure("waiting"),
      row.share !== undefined && `min ${amount(resource, min)}`, max !== undefined && `max ${amount(resource, max)}`,
    ),
    bar(row),
  );
}

// A bar ends at the quota's max. The built-in quotas have no share, and borrow nothing.
function bar({ used, borrowed, lent, waiting, min, share, max }) {
  const ends = { own: used - borrowed, used, asked: used + waiting, lent: min - lent, min, share: share ?? 0 };
  return el("div.bar", shares(max ?? Math.max(used + waiting, min), ends), share !== undefined && [el("i.min"), el("i.share")]);
}

function describePast({ resource, hours }) {
  const [unit, size] = inBytes(resource) ? [`GiB-hours of ${resource}`, 2 ** 30] : [{ gpu: "GPU-hours", cpu: "CPU-hours" }[resource] ?? `Hours of ${resource}`, 1];
  return [unit, ...hours.map((sum) => number(Math.round((10 * sum) / size) / 10))];
}

export function quotaDetails({ quotas }, name) {
  const quota = quotas.find((quota) => quota.name === name);
  if (!quota) {
    return el("p.failure", `Quota ${name} is not among those that can be shown.`);
  }
  const figures = (rows, names) => table(["Resource", ...names], rows.map((row) => [row.resource, ...names.map((name) => (row[name] === undefined ? "–" : amount(row.resource, row[name])))]));
  const links = (list) => el("p.chips", list.map(({ name }) => el("a.name", { key: name, href: quotaLink(name) }, name)));
  const children = quotas.filter(({ parent }) => parent === name);
  return [
    problems(quota),
    children.length === 0 && el("p", el("a.button", { href: viewLink("queue", { q: `quota/${name}` }) }, "Show its jobs")),
    part("Use", rowsOf(quota).map(account), key()),
    part("Limits", figures(rowsOf(quota), ["min", "share", "max"])),
    quota.past && part("Past use", table(["", "Last day", "7 days", "30 days"], quota.past.map(describePast))),
    quota.pool && part(`Pool of ${count(quota.pool.nodes, "node")}`, el("p.faint", quota.pool.selector), figures(quota.pool.resources ?? [], ["size", "used", "others"])),
    quota.parent && part("Parent", links([{ name: quota.parent }])),
    children.length > 0 && part("Children", links(children)),
  ];
}
