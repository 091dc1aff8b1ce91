// The secret in the page's address, as options for `fetch`. With none, the cookie is the login.

const token = new URLSearchParams(location.search).get("token");

// Without credentials, a browser raises no password prompt.
export const login = token
  ? { headers: { Authorization: `Bearer ${token}` }, credentials: "omit" }
  : {};
