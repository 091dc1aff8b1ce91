// The researcher's login: signing out, and changing the secret.
import { request } from "./api.js";
import { byId, definitions } from "./dom.js";
import { onSubmit } from "./forms.js";

const RETRY_MS = 2000;

async function signOut() {
  await request("/api/session", { method: "DELETE" });
  location.replace("/");
  return "";
}

async function changeSecret() {
  byId("new-login").replaceChildren();
  const { secret } = await request("/api/secret", { method: "POST" });
  const login = [
    ["New link", `${location.origin}/?token=${secret}`],
    ["New secret", secret],
  ];
  byId("new-login").replaceChildren(...definitions(login));
  return "";
}

async function offerIfThereAreLogins() {
  try {
    const { logins } = await request("/api/session");
    byId("open-login").hidden = !logins;
  } catch {
    setTimeout(offerIfThereAreLogins, RETRY_MS);
  }
}

onSubmit("sign-out", signOut);
onSubmit("change-secret", changeSecret);
byId("login").onclose = () => byId("new-login").replaceChildren();
offerIfThereAreLogins();
