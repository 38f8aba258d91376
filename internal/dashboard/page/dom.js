// The page is described anew after each change, and patch edits only what differs. So
// elements last, and with them the focus, the selection and the scroll.

export const byId = (id) => document.getElementById(id);

const isAttributes = (value) => value?.constructor === Object && !value.spec;
const present = (children) => children.flat(Infinity).filter(Boolean);

// el describes an element as "tag.class.class", optional attributes, and children. Strings become
// text, never markup. The attribute "key" tells siblings apart, and "--name" sets a style variable.
export function el(spec, ...children) {
  const attributes = isAttributes(children[0]) ? children.shift() : {};
  return { spec, attributes, children: present(children) };
}

// described has the description that each element was last given, and keys its name among its siblings.
const described = new WeakMap();
const keys = new WeakMap();

export function patch(parent, ...children) {
  const { anchorNode, focusNode } = getSelection();
  const selection = getSelection().isCollapsed ? null : getSelection().getRangeAt(0);
  patchChildren(parent, present(children), { selection, inUse: [document.activeElement, anchorNode, focusNode] });
}

function patchChildren(parent, children, reader) {
  const old = new Map([...parent.childNodes].map((node) => [keys.get(node), node]));
  const seen = new Map();
  const nodes = children.map((child) => {
    const name = child.spec ? `${child.spec} ${child.attributes.key ?? ""}` : "text";
    seen.set(name, (seen.get(name) ?? 0) + 1);
    const key = `${name} ${seen.get(name)}`;
    const node = old.get(key) ?? (child.spec ? document.createElement(child.spec.split(".")[0]) : new Text(child));
    keys.set(node, key);
    if (child.spec) {
      patchElement(node, child, reader);
    } else if (node.data !== String(child) && !reader.selection?.intersectsNode(node)) {
      node.data = child;
    }
    return node;
  });
  arrange(parent, nodes, reader);
}

// arrange moves the others around a node that the reader is using, since a move ends that use.
function arrange(parent, nodes, reader) {
  const wanted = new Set(nodes);
  [...parent.childNodes].filter((node) => !wanted.has(node)).forEach((node) => node.remove());
  let next = parent.firstChild;
  const stays = (node) => node.parentNode === parent && reader.inUse.some((used) => node.contains(used)) &&
    next?.compareDocumentPosition(node) & Node.DOCUMENT_POSITION_FOLLOWING;
  for (const node of nodes) {
    if (node === next || stays(node)) {
      next = node.nextSibling;
    } else {
      parent.insertBefore(node, next);
    }
  }
}

function patchElement(element, description, reader) {
  const before = described.get(element);
  if (before === description) {
    return;
  }
  described.set(element, description);
  const { spec, attributes, children } = description;
  const classes = present([spec.split(".").slice(1), attributes.class]).join(" ");
  if (element.className !== classes) {
    element.className = classes;
  }
  for (const name of Object.keys({ ...before?.attributes, ...attributes })) {
    if (attributes[name] !== before?.attributes[name] && name !== "key" && name !== "class") {
      set(element, name, attributes[name]);
    }
  }
  patchChildren(element, children, reader);
  if (element instanceof HTMLSelectElement && element.value !== attributes.value) {
    element.value = attributes.value;
  }
}

function set(element, name, value) {
  if (name.startsWith("--")) {
    element.style.setProperty(name, value ?? "");
  } else if (value === undefined || value === false) {
    element.removeAttribute(name);
  } else {
    element.setAttribute(name, value);
  }
}

// keepingPlace holds still the row that the reader points at or has focused, while others come and go.
export function keepingPlace(change) {
  const inView = (row) => row && row.getBoundingClientRect().bottom > 0 && row.getBoundingClientRect().top < innerHeight;
  const row = scrollY > 0 && ["main tr:hover", "main tr:focus-within"].map((selector) => document.querySelector(selector)).find(inView);
  const top = row && row.getBoundingClientRect().top;
  change();
  if (row?.isConnected) {
    scrollBy(0, row.getBoundingClientRect().top - top);
  }
}
