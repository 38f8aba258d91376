export const allGPUs = "all GPUs";

const decimal = new Intl.NumberFormat("en", { maximumFractionDigits: 3 });
const rounded = new Intl.NumberFormat("en", { maximumFractionDigits: 1, useGrouping: false });

export const number = (value) => decimal.format(value);
export const count = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;
export const percent = (part, whole) => `${whole > 0 ? Math.round((100 * part) / whole) : 0}%`;
// A first word that is a field's path keeps its case.
export const sentence = (text) => `${text.replace(/^[a-z](?=[^ .[:/]* )/, (first) => first.toUpperCase()).replace(/\.$/, "")}.`;
export const nameOf = (object) => (object.namespace ? `${object.namespace}/${object.name}` : object.name);
export const quantities = (list) => Object.entries(list ?? {}).map(([name, value]) => `${value} ${name}`).join(", ");

export const inBytes = (resource) => /memory$|storage$|^hugepages-/.test(resource);
const prefixes = ["", "K", "M", "G", "T", "P", "E"];

// roughly prints a sum of what the server counts in millicores, bytes or hundredths of a card.
export function roughly(resource, value) {
  if (value > 0 && inBytes(resource)) {
    const power = Math.min(Math.floor(Math.log2(value) / 10), 6);
    return rounded.format(value / 1024 ** power) + (power > 0 ? `${prefixes[power]}i` : "");
  }
  return number(value / (resource === "cpu" ? 1000 : resource === allGPUs ? 100 : 1));
}

// amount prints bytes as a manifest would have them, so that 1500Gi stays 1500Gi.
export function amount(resource, value) {
  if (value <= 0 || !inBytes(resource)) {
    return roughly(resource, value);
  }
  const exact = [6, 5, 4, 3, 2].flatMap((power) => [[1024 ** power, `${prefixes[power]}i`], [1000 ** power, prefixes[power]]]);
  const [size, unit] = exact.find(([size]) => value % size === 0) ?? [];
  return size ? `${value / size}${unit}` : `about ${roughly(resource, value)}`;
}

export const amounts = (list) => inOrder(Object.keys(list ?? {})).map((name) => `${amount(name, list[name])} ${name}`);

export function duration(milliseconds) {
  const seconds = Math.max(Math.floor(milliseconds / 1000), 0);
  const [size, unit] = [[86400, "d"], [3600, "h"], [60, "m"]].find(([size]) => seconds >= 2 * size) ?? [1, "s"];
  const [smaller, smallerUnit] = { d: [3600, "h"], h: [60, "m"] }[unit] ?? [size];
  const rest = Math.floor((seconds % size) / smaller);
  return `${Math.floor(seconds / size)}${unit}${rest > 0 && seconds < 10 * size ? rest + smallerUnit : ""}`;
}

export const between = (from, to) => duration(new Date(to) - new Date(from));

// moment leaves out the day if it is that of now.
export function moment(time, now) {
  const today = new Date(time).toDateString() === new Date(now).toDateString();
  return new Date(time).toLocaleString(undefined, { hour: "2-digit", minute: "2-digit", hourCycle: "h23", ...(today ? {} : { month: "short", day: "numeric" }) });
}

// momentBy rounds up to the minute, as the command does, so that a promise stays true.
export const momentBy = (time, now) => moment(Math.ceil(new Date(time) / 60e3) * 60e3, now);

// inOrder returns each resource once, the familiar ones first.
export function inOrder(resources) {
  const first = [allGPUs, "nvidia.com/gpu", "cpu", "memory"];
  const names = new Set(resources);
  return [...first.filter((name) => names.delete(name)), ...[...names].sort()];
}

// some lists the first few of many.
export function some(names) {
  const few = 6;
  return names.length > few + 1 ? `${names.slice(0, few).join(", ")} and ${number(names.length - few)} more` : names.join(", ");
}

// matches applies a search to a node or a quota. The server does the same for jobs.
export function matches(search, kind, ...names) {
  return search.toLowerCase().split(/\s+/).every((word) => names.some((name) => name.toLowerCase().includes(word.replace(`${kind}/`, ""))));
}
