import { byId, setText } from "./dom.js";

const token = new URLSearchParams(location.search).get("token");
const TIMEOUT_MS = 5000;

export const deviceUrl = (device, rest = "") => `/api/devices/${encodeURIComponent(device)}${rest}`;

export async function request(url, options = {}) {
  const headers = token ? { Authorization: `Bearer ${token}` } : {};
  const response = await fetch(url, { headers, signal: AbortSignal.timeout(TIMEOUT_MS), ...options });
  if (!response.ok) throw Object.assign(new Error(await response.text()), { status: response.status });
  return response.status === 204 ? null : response.json();
}

/**
 * Ask again and again. The next request waits for the last, so a slow browser only asks less often.
 * `next` gives the URL, the function that shows its answer, and the pause. Returns a way to ask at once.
 */
export function poll(next) {
  let timer, latest = 0;
  async function ask() {
    clearTimeout(timer);
    const turn = ++latest, { url, show, pause } = next();
    let answer, trouble;
    try {
      answer = await request(url);
      trouble = answer.problems?.length ? `Attention: ${answer.problems.join("; ")}.` : "";
    } catch (error) {
      trouble = error.status ? error.message : "Cut off from the service. What you see is old. Trying again…";
    }
    if (turn !== latest) return;
    if (!document.hidden) timer = setTimeout(ask, pause);
    document.body.classList.toggle("cut-off", !answer);
    setText(byId("link"), answer ? "Live" : "Cut off");
    setText(byId("trouble"), trouble);
    byId("trouble").hidden = !trouble;
    if (answer) show(answer);
  }
  document.addEventListener("visibilitychange", ask);
  ask();
  return ask;
}
