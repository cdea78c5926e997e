import { describeServer } from "./api.js";
import { byId, el, empty, failure } from "./dom.js";
import { snippets } from "./snippets.js";

const LOGINS = { password: "Password", token: "Token", certificate: "Certificate" };

async function copy(button, block) {
  try {
    await navigator.clipboard.writeText(block.textContent);
    button.textContent = "Copied";
  } catch {
    // Browsers keep the clipboard from plain HTTP, except on localhost.
    getSelection().selectAllChildren(block);
    button.textContent = document.execCommand("copy") ? "Copied" : "Press Ctrl+C";
  }
  setTimeout(() => (button.textContent = "Copy"), 2000);
}

function card({ title, hint, text }) {
  const block = el("pre", text);
  const button = el("button.small", { onclick: () => copy(button, block) }, "Copy");
  return el("section.card.snippet", { ariaLabel: title }, el("div.title", el("h3", title), el("small", hint), button), block);
}

function draw(server) {
  if (!server.flight) return [empty("No Flight address", "The server is not listening for Flight SQL on a TCP port.")];
  const cards = el("div.snippets");
  const choose = (login) => cards.replaceChildren(...snippets(server, login).map(card));
  const choice = (login) =>
    el("label", el("input", { type: "radio", name: "login", checked: login === server.login, onchange: () => choose(login) }),
      LOGINS[login]);
  choose(server.login);
  const offered = Object.keys(LOGINS).filter((login) => login !== "certificate" || server.login === login);
  return [
    el("p.lead", "Flight SQL is at ", el("code", server.flight), server.tls
      ? ", with TLS. If its certificate is from a private authority, give the client that authority's certificate too."
      : ", without TLS."),
    server.login === "none" ? "" : el("fieldset", el("legend", "Log in with"), offered.map(choice)),
    cards,
  ];
}

export async function showConnect() {
  byId("connect").replaceChildren(...(await describeServer().then(draw, (error) => [failure(error)])));
}
