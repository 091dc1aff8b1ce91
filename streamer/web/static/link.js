// Requests whose outcome must be known exactly, since it decides whether data is kept.
import { login } from "./token.js";

const TIMEOUT_MS = 8000;
const FORBIDDEN = 403;
const GONE = 410;
const NEVER_TAKEN = [400, 413, 415, 422];

/**
 * Gives `{outcome, text}`, and never throws. The outcome is "taken", "refused" (for good),
 * "withdrawn" or "failed" (for now). `text` is the service's reply, if there was one.
 */
export async function exchange(url, options = {}) {
  try {
    const signal = AbortSignal.timeout(TIMEOUT_MS);
    const response = await fetch(url, { ...login, ...options, signal, redirect: "error" });
    const text = await response.text();
    // A page comes from a proxy or a network's sign-in, and not from the service.
    if (response.headers.get("content-type")?.includes("html")) return unanswered();
    return { outcome: outcomeOf(response, text), text };
  } catch {
    return unanswered();
  }
}

function unanswered() {
  return { outcome: "failed", text: "" };
}

function outcomeOf({ ok, status }, text) {
  if (ok) return "taken";
  if (status === GONE || (status === FORBIDDEN && text.includes("withdrawn"))) return "withdrawn";
  return NEVER_TAKEN.includes(status) ? "refused" : "failed";
}
