// Requests to the service, and the polling that keeps a page fresh.
import { showAnswered, showCutOff, showMissing } from "./connection.js";
import { login } from "./token.js";

const TIMEOUT_MS = 5000;
const NO_CONTENT = 204;
const NOT_FOUND = 404;

/** An answer from the service with an error status. */
class Refusal extends Error {
  constructor(text, status) {
    super(text);
    this.status = status;
  }
}

/** The service's own words for a failed request, or `otherwise` if it never answered. */
export function reasonFor(error, otherwise) {
  return error instanceof Refusal ? error.message : otherwise;
}

export function deviceUrl(device, rest = "") {
  return `/api/devices/${encodeURIComponent(device)}${rest}`;
}

export async function request(url, options = {}) {
  const signal = AbortSignal.timeout(TIMEOUT_MS);
  const response = await fetch(url, { ...login, signal, ...options });
  if (!response.ok) throw new Refusal(await response.text(), response.status);
  return response.status === NO_CONTENT ? null : response.json();
}

/**
 * Ask again and again. Each request waits for the last, so a slow browser only asks less often.
 * `next` gives the URL, the function that shows its answer, and the pause.
 * Returns a function that asks at once.
 */
export function poll(next) {
  let timer;
  let latestTurn = 0;

  async function ask() {
    clearTimeout(timer);
    latestTurn += 1;
    const turn = latestTurn;
    const { url, show, pauseMs } = next();
    const { answer, error } = await answerOrError(url);
    if (turn !== latestTurn) return;
    if (!document.hidden) timer = setTimeout(ask, pauseMs);
    if (answer) {
      showAnswered(answer);
      show(answer);
    } else if (error.status === NOT_FOUND) {
      showMissing(error.message);
    } else {
      showCutOff(reasonFor(error));
    }
  }

  document.addEventListener("visibilitychange", ask);
  ask();
  return ask;
}

async function answerOrError(url) {
  try {
    return { answer: await request(url) };
  } catch (error) {
    return { error };
  }
}
