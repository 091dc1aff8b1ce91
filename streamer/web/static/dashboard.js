import { deviceUrl, poll } from "./api.js";
import { showDevice } from "./device.js";
import "./dialogs.js";
import { byId, setText } from "./dom.js";
import { PAGE, showFleet } from "./fleet.js";
import { setModes } from "./modes.js";

const viewed = () => new URLSearchParams(location.hash.slice(1)).get("device");

function search(text) {
  byId("search").value = text;
  refresh();
}

function view(id, draw) {
  return (answer) => {
    const arrived = byId(id).hidden;
    for (const section of ["fleet", "device"]) byId(section).hidden = section !== id;
    setModes(answer.modes);
    setText(byId("notice"), answer.notice);
    byId("notice").hidden = !answer.notice;
    draw(answer, search);
    if (arrived && id === "device") byId("name").focus();
  };
}

const refresh = poll(() =>
  viewed()
    ? { url: deviceUrl(viewed()), show: view("device", showDevice), pause: 500 }
    : { url: `/api/overview?${new URLSearchParams({ limit: PAGE, search: byId("search").value })}`, show: view("fleet", showFleet), pause: 1000 },
);

addEventListener("hashchange", refresh);
byId("search").oninput = refresh;
