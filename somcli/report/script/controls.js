// The buttons and lists around the map, and the links to the page's sections.

import { keepPaths, pick, search, select } from "./actions.js";
import { rowColumn, rows } from "./data.js";
import { all, byId, element, fill, goTo, goToMap } from "./dom.js";
import { layers, shownLayer } from "./layers.js";
import { paths } from "./listing.js";
import { superclassNumbers, superclassTitle } from "./names.js";
import { saveMap } from "./save.js";
import { isSheet } from "./sheet.js";
import { follow, state, update } from "./state.js";

const MOST_BUTTONS = 7;
const MOST_OPTIONS = 2000;

const buttons = [...layers.values()].filter(({ column }) => !column).slice(0, MOST_BUTTONS)
  .map(({ key, title }) =>
    element("button", { value: key, onclick: () => update({ layer: key }) }, title)
  );
const others = [...layers.values()].slice(buttons.length);
byId("layers").prepend(...buttons);
byId("column").append(...others.map(({ key, title }) => new Option(title, key)));
byId("column").onchange = ({ target }) => update({ layer: target.value });

follow(["layer"], () => {
  const { key } = shownLayer();
  for (const button of buttons) button.ariaPressed = button.value === key;
  byId("column").value = others.includes(shownLayer()) ? key : "";
  byId("column").classList.toggle("chosen", others.includes(shownLayer()));
});

/** Add a list to select from. `options` gives its [key, title] pairs. */
function addPicker(kind, title, options) {
  const picker = element("select", { ariaLabel: `Select by ${title}`, name: kind });
  picker.onchange = () => (picker.value ? pick(kind, [picker.value], state.several) : select(null));
  byId("pickers").append(picker);
  follow(kind === "superclass" ? ["names"] : [], () => {
    const listed = options().slice(0, MOST_OPTIONS).map(([key, text]) => new Option(text, key));
    fill(picker, new Option(`${title}…`, ""), listed);
  });
  follow(["names", "selection"], () => {
    const keys = state.selection?.kind === kind ? state.selection.keys : [];
    picker.value = keys.length === 1 && !state.several ? keys[0] : "";
  });
}

if (superclassNumbers.length > 1) {
  addPicker(
    "superclass",
    "Superclass",
    () => superclassNumbers.map((n) => [n, superclassTitle(n)]),
  );
}
for (const [kind, column] of [["class", rowColumn("label")], ["group", rowColumn("group")]]) {
  if (!column) continue;
  const names = column.names.toSorted(new Intl.Collator("en", { numeric: true }).compare);
  addPicker(kind, column.title, () => names.map((name) => [name, name]));
  if (kind !== "group") continue;
  byId("add-path").append(...names.slice(0, MOST_OPTIONS).map((name) => new Option(name, name)));
}

byId("add-path").onchange = ({ target }) => {
  keepPaths(target.value);
  target.value = "";
};

const searchedBy = [rows.named ? "name" : "number", rowColumn("group")?.title];
byId("search").placeholder = `Find a row by ${searchedBy.filter(Boolean).join(" or ")}`;
byId("search").oninput = ({ target }) => search(target.value);
byId("search").onkeydown = ({ key }) => {
  if (key !== "Enter") return;
  if (paths().length) keepPaths();
  if (isSheet()) goToMap();
};
follow(["query"], () => (byId("search").value = state.query));

byId("several").onclick = () => update({ several: !state.several });
follow(["several"], () => {
  byId("several").ariaPressed = state.several;
  byId("explorer").classList.toggle("several", state.several);
});

byId("borders").hidden = superclassNumbers.length < 2;
byId("borders").onclick = () => update({ borders: !state.borders });
follow(["borders"], () => (byId("borders").ariaPressed = state.borders));

byId("save").onclick = saveMap;

// The address holds the view, so these links must not replace it.
for (const anchor of all("a[href^='#']")) {
  anchor.onclick = (event) => {
    event.preventDefault();
    goTo(byId(anchor.hash.slice(1)));
  };
}
