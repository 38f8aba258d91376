// All that the reader has chosen is in the page's address, and nowhere else.

const details = { job: null, node: null, quota: null };
let onChange;

export const chosen = (name) => new URLSearchParams(location.search).get(name) ?? "";

// link returns the present address with some choices changed. An empty one is dropped.
export function link(changes) {
  const query = new URLSearchParams(location.search);
  for (const [name, value] of Object.entries(changes)) {
    if (value) {
      query.set(name, value);
    } else {
      query.delete(name);
    }
  }
  return query.size > 0 ? `?${query.toString().replaceAll("%2F", "/")}` : location.pathname;
}

export const closed = () => link(details);
export const nodeLink = (name) => link({ ...details, node: name });
export const quotaLink = (name) => link({ ...details, quota: name });
export const jobLink = ({ kind, namespace, name }) => link({ ...details, job: [kind, namespace, name].filter(Boolean).join("/") });
export const viewLink = (view, changes) => link({ ...details, view, page: null, q: null, ...changes });

export function chosenJob() {
  const [kind, ...names] = chosen("job").split("/");
  return kind && { kind, namespace: names.length > 1 ? names.shift() : "", name: names.join("/") };
}

export function go(address, { replace = false } = {}) {
  const place = () => ["view", "page", "q"].map(chosen).join();
  const before = place();
  const same = new URL(address, location).href === location.href;
  history[replace || same ? "replaceState" : "pushState"](null, "", address);
  if (place() !== before) {
    scrollTo(0, 0);
  }
  onChange();
}

// followAddress calls changed whenever a link, a menu or the Back button has changed the address.
export function followAddress(changed) {
  onChange = changed;
  addEventListener("popstate", changed);
  addEventListener("click", (event) => {
    // A click anywhere on a row follows its link, unless it has selected text.
    const anchor = event.target.closest("a[href]") ?? (getSelection().isCollapsed && event.target.closest("tr.linked")?.querySelector("a"));
    if (anchor && !(event.ctrlKey || event.metaKey || event.shiftKey || event.altKey)) {
      event.preventDefault();
      anchor.focus({ preventScroll: true });
      go(anchor.href);
    }
  });
  addEventListener("change", ({ target }) => {
    if (target instanceof HTMLSelectElement) {
      go(link({ [target.name]: target.value }));
    }
  });
}
