import { chosen, nodeLink } from "./address.js";
import { el } from "./dom.js";
import { allGPUs, count, inOrder, matches, number, percent, roughly } from "./format.js";
import { describeUse, empty, facts, gauge, gaugeAttributes, legend, menu, panel, sumOf, total } from "./parts.js";

// The map is one stop for the Tab key: the tile that last had the focus, or else the first.
let stop = "";
let last = {};

// nodeMap is described again only if it can have changed, since it may have thousands of tiles.
export function nodeMap(overview) {
  if (last.overview !== overview || last.address !== location.search || last.stop !== stop) {
    last = { overview, address: location.search, stop, description: describe(overview) };
  }
  return last.description;
}

export const foundNodes = ({ nodes }) => (nodes ?? []).filter((node) => matches(chosen("q"), "node", node.name));

// freeOf counts GPUs by whole cards, as most jobs ask for them.
const freeOf = (node, resource) => (resource === allGPUs ? node.freeGPUs : node.use[resource]?.free) ?? 0;

function filtersFor(resource) {
  const cards = (least) => [`free-${least}`, `${least} or more free`, (node) => freeOf(node, resource) >= least];
  return [
    ["", "All nodes", () => true],
    ["free", "With some free", (node) => freeOf(node, resource) > 0],
    ...(resource === allGPUs ? [2, 4, 8].map(cards) : []),
    ["held", "Held or reserved", ({ use }) => use[resource]?.held > 0 || use[resource]?.reserved > 0],
    ["closed", "Closed or unhealthy", (node) => node.closed || node.unhealthyGPUs > 0],
  ];
}

function ordersFor(resource) {
  const fullness = ({ use }) => (use[resource]?.capacity > 0 ? (use[resource].requested ?? 0) / use[resource].capacity : -1);
  return [
    ["", "By name", () => 0],
    ["free", "Most free first", (a, b) => freeOf(b, resource) - freeOf(a, resource)],
    ["full", "Fullest first", (a, b) => fullness(b) - fullness(a)],
  ];
}

const pick = (name, options, usual = options[0]) => options.find(([value]) => value === chosen(name)) ?? usual;

function describe(overview) {
  const resources = inOrder(["cpu", ...overview.nodes.flatMap((node) => Object.keys(node.use))]).map((name) => [name, name]);
  const [resource] = pick("resource", resources);
  const [filters, orders] = [filtersFor(resource), ordersFor(resource)];
  const [[show, , passes], [sort, , compare]] = [pick("show", filters), pick("sort", orders)];
  const groupings = [["none", "Not grouped"], ...overview.groupings.map((grouping) => [grouping.label, `By ${grouping.label}`, grouping])];
  // The map opens on the narrowest level of the network that can be taken in.
  const [group, , grouping] = pick("group", groupings, groupings.findLast(([, , g]) => g?.network && g.values.length <= 100));

  const shown = new Set(foundNodes(overview).filter(passes));
  const groups = divide(overview.nodes, shown, grouping);
  groups.forEach(({ nodes }) => nodes.sort((a, b) => !a.use[resource] - !b.use[resource] || compare(a, b)));
  const first = [...shown].find((node) => node.name === stop) ?? groups[0]?.nodes[0];
  const size = shown.size <= (chosen("view") === "nodes" ? 600 : 24) ? "named" : shown.size <= 600 ? "large" : "small";
  const controls = [
    menu("resource", "Resource", resource, resources), menu("show", "Show", show, filters), menu("sort", "Order", sort, orders),
    groupings.length > 1 && menu("group", "Group", group, groupings),
  ];
  const describeGroup = ({ title, nodes }) => el(
    "div.group",
    { key: title },
    el("h3", title && el("b", title), facts(count(nodes.length, "node"), describeUse(resource, total(nodes, resource)), describeFree(nodes, resource))),
    el("div.tiles", nodes.map((node) => tile(node, resource, size, node === first))),
  );
  return panel(
    "nodes", "Nodes", controls,
    el("div", { id: "map", class: size, role: "group", "aria-label": "Nodes. The arrow keys move among them." },
      shown.size > 0 ? groups.map(describeGroup) : empty(overview.nodes.length > 0 ? "No node matches." : "The cluster has no nodes.")),
    legend({ requested: "requested", reserved: "reserved", held: "held for a waiting job", measured: "measured", closed: "closed" }),
  );
}

function divide(nodes, shown, grouping) {
  const groups = [...(grouping?.values ?? []), grouping ? "without the label" : ""].map((title) => ({ title, nodes: [] }));
  nodes.forEach((node, i) => shown.has(node) && groups.at(grouping?.nodes[i] ?? -1).nodes.push(node));
  return groups.filter(({ nodes }) => nodes.length > 0);
}

const describeFree = (nodes, resource) => `${resource === allGPUs ? number(sumOf(nodes, "freeGPUs")) : roughly(resource, total(nodes, resource).free)} free`;

function tile(node, resource, size, isStop) {
  const use = node.use[resource];
  const unhealthy = node.unhealthyGPUs > 0 && count(node.unhealthyGPUs, "unhealthy GPU");
  const figures = use ? `${resource}: ${[...describeUse(resource, use), describeFree([node], resource)].join(", ")}` : `no ${resource === allGPUs ? "GPUs" : resource}`;
  const attributes = {
    key: node.name, "data-node": node.name, href: nodeLink(node.name), tabindex: isStop ? 0 : -1, "aria-current": node.name === chosen("node") && "true",
    title: [node.name, figures, node.closed, unhealthy].filter(Boolean).join("\n"), class: [node.closed && "closed", !use && "lacking"],
  };
  if (size !== "named") {
    return el("a.tile.gauge", { ...attributes, ...gaugeAttributes(use ?? {}) });
  }
  const kept = ["held", "reserved"].map((state) => use?.[state] > 0 && `${roughly(resource, use[state])} ${state}`);
  return el(
    "a.tile", attributes,
    el("span.name", node.name), el("span.figure", use ? percent(use.requested ?? 0, use.capacity) : "–"), gauge(use ?? {}),
    facts(node.closed ?? (use ? describeFree([node], resource) : figures), kept, unhealthy),
  );
}

// neighbour finds the nearest tile in the row above or below.
function neighbour(tiles, at, step) {
  const from = tiles[at].getBoundingClientRect();
  let best;
  for (let i = at + step; tiles[i]; i += step) {
    const { top, left } = tiles[i].getBoundingClientRect();
    if (best && top !== best.top) {
      break;
    }
    if (top !== from.top && !(best?.distance <= Math.abs(left - from.left))) {
      best = { i, top, distance: Math.abs(left - from.left) };
    }
  }
  return best?.i;
}

const moves = new Map(Object.entries({
  ArrowLeft: (_, at) => at - 1, ArrowRight: (_, at) => at + 1, Home: () => 0, End: (tiles) => tiles.length - 1,
  ArrowUp: (tiles, at) => neighbour(tiles, at, -1), ArrowDown: (tiles, at) => neighbour(tiles, at, 1),
}));

// steerMap calls moved when another tile has become the map's stop.
export function steerMap(moved) {
  addEventListener("keydown", (event) => {
    if (event.target.matches(".tile") && moves.has(event.key) && !event.altKey && !event.metaKey) {
      event.preventDefault();
      const tiles = [...document.querySelectorAll(".tile")];
      tiles[moves.get(event.key)(tiles, tiles.indexOf(event.target))]?.focus();
    }
  });
  addEventListener("focusin", ({ target }) => {
    if (target.matches(".tile")) {
      stop = target.dataset.node;
      moved();
    }
  });
}
