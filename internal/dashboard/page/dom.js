export const byId = (id) => document.getElementById(id);

// el makes an element from "tag.class.class". Strings become text, never markup.
export function el(spec, ...children) {
  const [tag, ...classes] = spec.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  element.append(...present(children));
  return element;
}

export const fill = (element, ...children) => element.replaceChildren(...present(children));

const present = (children) => children.flat(2).filter(Boolean);

export function table(titles, rows) {
  const row = (tag) => (cells) => el("tr", cells.map((cell) => el(tag, cell)));
  return el("table", el("thead", row("th")(titles)), el("tbody", rows.map(row("td"))));
}

// offer changes a menu's options only if they differ, since that would close it.
export function offer(select, options) {
  const chosen = select.value;
  if (JSON.stringify([...select.options].map((o) => [o.value, o.text])) !== JSON.stringify(options)) {
    select.replaceChildren(...options.map(([value, text]) => new Option(text, value, false, value === chosen)));
  }
  select.hidden = options.length < 2;
}

// scale hands amounts to the style sheet, as percentages of a whole.
export function scale(element, whole, amounts) {
  for (const [name, amount] of Object.entries(amounts)) {
    const share = whole > 0 ? Math.min(amount / whole, 1) : Number(amount > 0);
    element.style.setProperty(`--${name}`, `${100 * share}%`);
  }
  return element;
}

// gauge makes an element show what is requested, reserved and measured of a capacity.
export function gauge(element, use) {
  element.classList.toggle("has-measure", use.measured !== undefined);
  return scale(element, use.capacity, { requested: use.requested, taken: use.requested + use.reserved, measured: use.measured ?? 0 });
}
