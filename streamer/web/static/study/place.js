// Where the researcher is. The address holds the choices, and the tab the scroll and the focus.
import { byId } from "../dom.js";

const listeners = [];
let shownHash = null;

export function choices() {
  return Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
}

export function onChoice(listener) {
  listeners.push(listener);
}

/** Change the address without a step for Back. Any other choice leads to the first page. */
export function choose(changes) {
  const chosen = Object.entries({ ...choices(), page: "", ...changes });
  history.replaceState(null, "", `#${new URLSearchParams(chosen.filter(([, value]) => value))}`);
  shownHash = location.hash;
  for (const listener of listeners) listener();
}

/** Make a field show one choice, and change it. */
export function bindField(id, name) {
  const field = byId(id);
  const show = () => {
    field.value = choices()[name] ?? field.options?.[0].value ?? "";
  };
  field.addEventListener("input", () => choose({ [name]: field.value }));
  addEventListener("hashchange", show);
  show();
}

/** Call it once a list is drawn. It does nothing unless the list has just been arrived at. */
export function returnToPlace() {
  if (shownHash === location.hash) return;
  shownHash = location.hash;
  const { top = 0, id, href } = JSON.parse(sessionStorage.getItem(`place${shownHash}`)) ?? {};
  const links = [...document.querySelectorAll("section:not([hidden]) a")];
  const focused = id ? byId(id) : links.find((link) => link.href === href);
  focused?.focus({ preventScroll: true });
  scrollTo(0, top);
}

function leavePlace() {
  if (shownHash === null) return;
  const { id, href } = document.activeElement;
  sessionStorage.setItem(`place${shownHash}`, JSON.stringify({ top: scrollY, id, href }));
  sessionStorage.setItem("list", shownHash);
  shownHash = null;
}

/** The address of the list that was left last. */
export function lastList() {
  return sessionStorage.getItem("list") || "#";
}

history.scrollRestoration = "manual";
addEventListener("hashchange", leavePlace);
addEventListener("pagehide", leavePlace);
