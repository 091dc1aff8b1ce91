import { deviceUrl, request } from "./api.js";
import { byId, definitions, element, setText } from "./dom.js";

const LOOPBACK_ONLY = "Only this computer can reach the service. For a phone, start it again with: streamer run --lan";

for (const button of document.querySelectorAll("[data-opens]")) {
  button.onclick = () => byId(button.dataset.opens).showModal();
}

function onSubmit(id, act) {
  const form = byId(id), problem = byId(`${id}-problem`), button = form.querySelector("button");
  form.onsubmit = async (event) => {
    event.preventDefault();
    setText(problem, "");
    button.disabled = true;
    try {
      setText(problem, await act(form.elements));
    } catch (error) {
      setText(problem, error.status ? error.message : "The service did not take it. Is it running, and the file under 64 MiB?");
    }
    button.disabled = false;
  };
}

onSubmit("pair", async ({ device }) => {
  const { reachable, guides } = await request(deviceUrl(device.value, "/pair"), { method: "POST" });
  const section = ({ app, steps, settings, qr }) => element(
    "section",
    { className: "guide" },
    element("div", {}, element("h3", {}, app), element("p", {}, steps), element("dl", {}, ...definitions(Object.entries(settings)))),
    qr ? element("img", { src: qr, alt: `QR code for ${app}` }) : "",
  );
  byId("guides").replaceChildren(...guides.map(section));
  return reachable ? "" : LOOPBACK_ONLY;
});

onSubmit("upload", async ({ file, speed }) => {
  const [recording] = file.files;
  const device = `replay-${recording.name.replace(/\.[^.]*$/, "").replace(/[^\w-]/g, "_").slice(0, 50)}`;
  const query = new URLSearchParams({ name: recording.name, speed: speed.value });
  await request(deviceUrl(device, `/replay?${query}`), { method: "POST", body: recording, signal: null });
  byId("replay").close();
  location.hash = `device=${device}`;
  return "";
});

addEventListener("dragover", (event) => event.preventDefault());
addEventListener("drop", (event) => {
  event.preventDefault();
  if (!event.dataTransfer.files.length) return;
  byId("upload").elements.file.files = event.dataTransfer.files;
  byId("replay").showModal();
  byId("upload").querySelector("button").focus();
});
