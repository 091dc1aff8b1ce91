// The dialog that connects a phone. Its codes never outlast the name that they belong to.
import { deviceUrl, request } from "./api.js";
import { byId, definitions, element, setText } from "./dom.js";
import { onSubmit } from "./forms.js";

const LOOPBACK_ONLY =
  "Only this computer can reach the service. For a phone, start it again with: streamer run --lan";
const WARNINGS = {
  paired: (name) =>
    `${name} was already paired, and these are the same codes. ` +
    "For another person, choose another name: two phones under one name mix their data.",
  withdrawn: (name) =>
    `${name} had been withdrawn, and may now send again. Its old codes stay refused.`,
};

let clearings = 0;

function clear() {
  clearings += 1;
  byId("guides").replaceChildren();
  setText(byId("pair-problem"), "");
}

async function pair({ device }) {
  clear();
  const asked = clearings;
  const answer = await request(deviceUrl(device.value, "/pair"), { method: "POST" });
  if (asked !== clearings) return "";
  show(answer);
  if (!answer.reachable) return LOOPBACK_ONLY;
  return WARNINGS[answer.was]?.(answer.device) ?? "";
}

function show({ device, guides }) {
  const [first, ...others] = guides.map((guide) => guideSection(device, guide));
  byId("guides").replaceChildren(
    element("h3", { id: "whose" }, `Codes for ${device}`),
    first,
    element("details", {}, element("summary", {}, `Other apps, for ${device}`), ...others),
  );
}

function guideSection(device, { app, steps, settings, qr }) {
  const words = element(
    "div",
    {},
    element("h4", {}, app),
    element("p", {}, steps),
    element("dl", {}, ...definitions(Object.entries(settings))),
  );
  const section = element("section", { className: "guide" }, words);
  if (qr) section.append(element("img", { src: qr, alt: `QR code of ${device} for ${app}` }));
  return section;
}

onSubmit("pair", pair);
byId("pair").oninput = clear;
byId("connect").onclose = clear;
