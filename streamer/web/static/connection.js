// Says in every view whether what it shows is live: the light, the banner and the greying.
import { byId, element, setText } from "./dom.js";

const CUT_OFF = "Cut off from the service. What you see is old. Trying again…";
const OUTAGE = "Nothing here is live";

document.head.append(element("link", { rel: "stylesheet", href: "/static/connection.css" }));

/**
 * The service has answered. `problems` are its faults, and `outage` means that one of them keeps
 * this view from being live. Whatever has the class `fresh` is then greyed.
 */
export function showAnswered({ problems = [], outage = false }) {
  const causes = problems.join("; ");
  if (outage) {
    show("outage", "Not live", `${OUTAGE}: ${causes || "no worker has answered"}.`);
  } else if (causes) {
    show("faulty", "Fault", `Attention: ${causes}.`);
  } else {
    show("", "Live", "");
  }
}

/** The service has not answered, or has refused for this `reason`. */
export function showCutOff(reason = CUT_OFF) {
  show("cut-off", "Cut off", reason);
}

/** The service has no such thing as the address names. */
export function showMissing(reason) {
  show("missing", "Connected", "");
  const card = byId("missing") ?? newMissingCard();
  setText(card.querySelector("p"), reason);
}

function newMissingCard() {
  const back = element("a", { href: "#" }, "← All devices");
  const parts = [element("h1", {}, "No such device"), element("p", { role: "alert" }), back];
  const card = element("div", { id: "missing", className: "card" }, ...parts);
  document.querySelector("main").append(card);
  return card;
}

function show(condition, light, text) {
  for (const name of ["cut-off", "outage", "faulty", "missing"]) {
    document.body.classList.toggle(name, name === condition);
  }
  setText(byId("connection"), light);
  // A traveller's page has no banner, which would move the buttons. It says why beside the mode.
  const banner = byId("trouble");
  if (!banner) return;
  setText(banner, text);
  banner.hidden = !text;
}
