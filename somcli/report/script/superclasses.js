// The superclasses' cards, and naming them.

import { select } from "./actions.js";
import { mass, pictures, superclasses } from "./data.js";
import { all, byId, copy, element, goToMap, swatch } from "./dom.js";
import { namingCommand, storedName, superclassColor, superclassTitle } from "./names.js";
import { averaged, painted } from "./pictures.js";
import { follow, state, update } from "./state.js";

const LONGEST_NAME = 100;
const cards = new Map(all(".card").map((card) => [Number(card.dataset.superclass), card]));

for (const [n, card] of cards) {
  card.querySelector("button").onclick = () => {
    select({ kind: "superclass", keys: [String(n)] });
    goToMap();
  };
  follow(["names"], () => (card.querySelector("bdi").textContent = superclassTitle(n)));
  const weights = mass.map((own, unit) => (superclasses.ofUnits[unit] === n ? own : 0));
  if (pictures.length && weights.some(Boolean)) {
    const picture = painted(pictures[0], averaged(pictures[0], weights));
    const ariaLabel = "The mean of its units' weights";
    card.querySelector("ul").before(Object.assign(picture, { role: "img", ariaLabel }));
  }
}

function nameField(n) {
  const ariaLabel = `Name of superclass ${n}`;
  const input = element("input", { ariaLabel, placeholder: "Name", maxLength: LONGEST_NAME });
  let typing = false;
  input.oninput = () => {
    update({ names: { ...state.names, [n]: input.value } }, typing);
    typing = true;
  };
  input.onblur = () => (typing = false);
  follow(["names"], () => (input.value = state.names[n] ?? storedName(n)));
  return element("label", {}, swatch(superclassColor(n)), String(n), input);
}

function showCommand() {
  byId("command").textContent = namingCommand(byId("shell").value);
  byId("command-box").hidden = !byId("command").textContent;
  byId("command-status").textContent = "";
}

if (cards.size) {
  byId("names").append(...[...cards.keys()].sort((a, b) => a - b).map(nameField));
  byId("shell").value = navigator.userAgent.includes("Windows") ? "powershell" : "posix";
  byId("shell").onchange = showCommand;
  follow(["names"], showCommand);
  byId("copy-command").onclick = () =>
    copy(byId("command").textContent, byId("command-status"), "Copied.");
}
