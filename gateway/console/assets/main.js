import { showActivity } from "./activity.js";
import { describeServer } from "./api.js";
import { startCatalog } from "./catalog.js";
import { showConnect } from "./connect.js";
import { byId, el } from "./dom.js";
import { startEditor } from "./editor.js";
import { showStreams } from "./streams.js";

const VIEWS = new Map([["query", () => {}], ["activity", showActivity], ["streams", showStreams], ["connect", showConnect]]);

let shown; // aborts when its view is left

function route() {
  const wanted = VIEWS.has(location.hash.slice(1)) ? location.hash.slice(1) : "query";
  for (const name of VIEWS.keys()) {
    byId(`view-${name}`).hidden = name !== wanted;
    document.querySelector(`nav [href="#${name}"]`).ariaCurrent = name === wanted ? "page" : null;
  }
  shown?.abort();
  shown = new AbortController();
  VIEWS.get(wanted)(shown.signal);
}

startEditor();
startCatalog();
addEventListener("hashchange", route);
route();
describeServer().then(
  ({ user, version }) => byId("identity").append(el("span", version), el("b", user || "No login")),
  () => {}, // the catalog shows the same failure
);
