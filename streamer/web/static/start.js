// Hands the secret in this page's fragment on to the HTTPS page, so it never travels in clear.

const link = document.getElementById("continue");

function showLink() {
  const secret = location.hash.slice(1);
  link.search = new URLSearchParams({ token: secret });
  link.hidden = !secret;
  document.getElementById("incomplete").hidden = Boolean(secret);
}

showLink();
addEventListener("hashchange", showLink);
