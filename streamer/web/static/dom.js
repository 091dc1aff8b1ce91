// Text only ever enters the page as text nodes and attribute values, never as HTML.

export const byId = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

/** Make `parent` hold a node for each key. Nodes are kept, so that focus and clicks survive an update. */
export function reconcile(parent, keys, create) {
  const old = new Map([...parent.children].map((node) => [node.dataset.key, node]));
  const wanted = new Set(keys);
  old.forEach((node, key) => wanted.has(key) || node.remove());
  return keys.map((key, place) => {
    const node = old.get(key) ?? create(key);
    node.dataset.key = key;
    if (parent.children[place] !== node) parent.insertBefore(node, parent.children[place] ?? null);
    return node;
  });
}

export const definitions = (pairs) => pairs.flatMap(([name, value]) => [element("dt", {}, name), element("dd", {}, value)]);

export const percent = (share) => `${Math.round(100 * share)}%`;

export function duration(seconds) {
  const whole = Math.max(Math.round(seconds), 0), two = (number) => String(number).padStart(2, "0");
  const [hours, minutes] = [Math.floor(whole / 3600), Math.floor(whole / 60) % 60];
  return `${hours ? `${hours}:${two(minutes)}` : minutes}:${two(whole % 60)}`;
}
