// What the list and the study both show: names, what was last heard, and pages.
import { element, setText } from "../dom.js";
import { ago, count } from "../text.js";
import { choices, choose } from "./place.js";

export function deviceHash(device, more = {}) {
  return `#${new URLSearchParams({ device, ...more })}`;
}

export function lastHeard({ mode, last_seen: lastSeen }, now) {
  if (!lastSeen) return "";
  const when = `heard ${ago(now - lastSeen)}`;
  return mode ? `${mode}, ${when}` : when;
}

function pageNumber() {
  return Math.min(Math.max(Number.parseInt(choices().page, 10) || 1, 1), 10_000);
}

export function pageQuery(size) {
  return { limit: size, offset: (pageNumber() - 1) * size };
}

/** Fill `pager` with the buttons for the pages of `matching` devices. */
export function showPager(pager, size, matching) {
  const page = pageNumber();
  const pages = Math.max(Math.ceil(matching / size), 1);
  if (page > pages) choose({ page: pages });
  if (!pager.children.length) {
    pager.append(turner(pager, "Previous", -1), element("span"), turner(pager, "Next", 1));
  }
  const [previous, text, next] = pager.children;
  previous.disabled = page <= 1;
  next.disabled = page >= pages;
  const first = (page - 1) * size + 1;
  const last = Math.min(page * size, matching);
  setText(text, `${count(first)} to ${count(last)} of ${count(matching)}`);
  pager.hidden = pages === 1;
}

function turner(pager, text, step) {
  function onclick() {
    choose({ page: pageNumber() + step });
    pager.previousElementSibling.scrollIntoView();
  }
  return element("button", { id: `${pager.id}-${text}`, onclick }, text);
}
