// The replays, in their dialog: a button for each, and the chosen one as it plays.
import { request } from "./api.js";
import { drawTrace } from "./charts.js";
import { byId, element, reconcile, setText } from "./dom.js";
import { badge, drawRibbon, setModes } from "./modes.js";
import { duration, percent } from "./text.js";

const PLAYING_PAUSE_MS = 250;
const ENDED_PAUSE_MS = 2000;

document.head.append(element("link", { rel: "stylesheet", href: "/static/replays.css" }));
const dialog = byId("replay");
let chosen = null;
let legsShown = null;
let timer;
let latestTurn = 0;

export function showReplay(id) {
  chosen = id;
  refresh();
}

async function refresh() {
  clearTimeout(timer);
  latestTurn += 1;
  const turn = latestTurn;
  if (!dialog.open) return;
  const answer = await ask().catch(() => null);
  if (turn !== latestTurn) return;
  timer = setTimeout(refresh, answer?.replay?.playing ? PLAYING_PAUSE_MS : ENDED_PAUSE_MS);
  byId("replayed").classList.toggle("old", !answer);
  if (answer) show(answer);
  else setText(byId("replay-progress"), "Cut off from the service");
}

async function ask() {
  const { replays, modes } = await request("/api/replays");
  const id = (replays.find((one) => one.id === chosen) ?? replays.at(-1))?.id;
  const replay = id && (await request(`/api/replays/${id}`));
  return { replays, modes, id, replay };
}

function show({ replays, modes, id, replay }) {
  setModes(modes);
  showButtons(replays, id);
  byId("replayed").hidden = !replay;
  if (!replay) return;
  showFrame(replay);
  if (legsShown === id) return;
  legsShown = id;
  byId("replay-legs").replaceChildren(...replay.legs.map(legRow));
  setText(byId("replay-warnings"), replay.warnings.join("\n"));
  byId("replay-download").href = `/api/replays/${id}/legs.csv`;
  byId("replay-remove").onclick = () => {
    request(`/api/replays/${id}`, { method: "DELETE" }).then(refresh, refresh);
  };
}

function showButtons(replays, shown) {
  const names = new Map(replays.map(({ id, name }) => [id, name]));
  const newButton = (id) => element("button", { onclick: () => showReplay(id) }, names.get(id));
  for (const button of reconcile(byId("replays"), [...names.keys()], newButton)) {
    button.ariaPressed = String(button.dataset.key === shown);
  }
}

function showFrame({ mode, confidence, playing, played, seconds, ribbon, trace, probabilities }) {
  const progress = `${percent(confidence)} sure, at ${duration(played)} of ${duration(seconds)}`;
  byId("replay-answer").replaceChildren(playing ? badge(mode) : badge("stale", "ended"));
  setText(byId("replay-progress"), playing ? progress : `It lasted ${duration(seconds)}.`);
  const spans = [...ribbon, [played, ""]].map(([start, name]) => [start - seconds, name]);
  drawRibbon(byId("replay-ribbon"), spans, -seconds);
  drawTrace(byId("replay-trace"), trace);
  const shares = Object.entries(probabilities);
  const legend = shares.map(([name, share]) => badge(name, `${name} ${percent(share)}`));
  byId("replay-legend").replaceChildren(...legend);
}

/** Times stay as the file has them. One with no clock has only seconds from its start. */
function legRow(leg) {
  const start = leg.start_time.replace("T", " ").replace(/\.\d+/, "") || duration(leg.start);
  const cells = [badge(leg.mode), start, duration(leg.seconds), percent(leg.confidence)];
  return element("tr", {}, ...cells.map((cell) => element("td", {}, cell)));
}

new MutationObserver(refresh).observe(dialog, { attributeFilter: ["open"] });
