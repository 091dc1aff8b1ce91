// Builds the page. Text only ever enters it as text nodes and attribute values, never as HTML.

export function byId(id) {
  return document.getElementById(id);
}

export function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

/**
 * Make `parent` hold a node for each key, and return the nodes.
 * Nodes are kept, so that focus and clicks survive an update.
 */
export function reconcile(parent, keys, create) {
  const old = new Map([...parent.children].map((node) => [node.dataset.key, node]));
  const wanted = new Set(keys);
  for (const [key, node] of old) {
    if (!wanted.has(key)) node.remove();
  }
  return keys.map((key, place) => {
    const node = old.get(key) ?? create(key);
    node.dataset.key = key;
    const occupant = parent.children[place] ?? null;
    if (occupant !== node) parent.insertBefore(node, occupant);
    return node;
  });
}

/** The children of a <dl>. */
export function definitions(pairs) {
  return pairs.flatMap(([name, value]) => [element("dt", {}, name), element("dd", {}, value)]);
}
