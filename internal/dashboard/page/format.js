export const allGPUs = "all GPUs";

const decimal = new Intl.NumberFormat("en", { maximumFractionDigits: 2 });
const rounded = new Intl.NumberFormat("en", { maximumFractionDigits: 1 });

export const number = (value) => decimal.format(value);
export const count = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;
export const percent = (part, whole) => `${whole > 0 ? Math.round((100 * part) / whole) : 0}%`;
// A first word that is a field's path keeps its case.
export const sentence = (text) => `${text.replace(/^[a-z](?=[^ .[:]* )/, (first) => first.toUpperCase()).replace(/\.$/, "")}.`;
export const nameOf = (object) => (object.namespace ? `${object.namespace}/${object.name}` : object.name);
export const quantities = (list) => Object.entries(list ?? {}).map(([name, value]) => `${value} ${name}`).join(", ");

// amount prints what the server counts in millicores, bytes or hundredths of a card.
export function amount(resource, value) {
  if (resource === "cpu") {
    return number(value / 1000);
  }
  if (resource === allGPUs) {
    return number(value / 100);
  }
  if (value > 0 && /memory$|storage$|^hugepages-/.test(resource)) {
    const power = Math.min(Math.floor(Math.log2(value) / 10), 6);
    return rounded.format(value / 1024 ** power) + ["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"][power];
  }
  return number(value);
}

export function describeUse(resource, use) {
  return [
    `${amount(resource, use.requested)} of ${amount(resource, use.capacity)}`,
    use.reserved > 0 && `${amount(resource, use.reserved)} reserved`,
    use.measured !== undefined && `${amount(resource, use.measured)} measured`,
  ].filter(Boolean).join(" · ");
}

export function age(since, now) {
  const seconds = Math.max((Date.parse(now) - Date.parse(since)) / 1000, 0);
  const [size, unit] = [[86400, "d"], [3600, "h"], [60, "m"]].find(([size]) => seconds >= 2 * size) ?? [1, "s"];
  return `${Math.floor(seconds / size)}${unit}`;
}

// inOrder returns each resource once, the familiar ones first.
export function inOrder(resources) {
  const first = ["cpu", "memory", allGPUs];
  const names = new Set(resources);
  return [...first.filter((name) => names.delete(name)), ...[...names].sort()];
}

// some lists the first few of many.
export function some(names) {
  const few = 6;
  return names.length > few + 1 ? `${names.slice(0, few).join(", ")} and ${number(names.length - few)} more` : names.join(", ");
}
