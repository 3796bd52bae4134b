// The map's layers, the panel beside it and the search. Users' text only ever becomes text nodes.

const byId = (id) => document.getElementById(id);
const { grid, hits, neighborDistance, features, superclasses, labels, rows } = JSON.parse(
  byId("data").textContent,
);
const map = new MapCanvas(byId("map"), grid);
const BLANK = "#eceef1";
const PAGE_OF_ROWS = 100;
// The figures' two colour maps.
const VIRIDIS = [
  [68, 1, 84], [71, 45, 123], [59, 82, 139], [44, 114, 142], [33, 145, 140],
  [40, 174, 128], [94, 201, 98], [173, 220, 48], [253, 231, 37],
];
const YELLOW_TO_BLUE = [
  [255, 255, 217], [237, 248, 177], [198, 233, 180], [126, 205, 187], [64, 181, 196],
  [29, 144, 192], [34, 93, 168], [36, 51, 146], [8, 29, 88],
];

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function number(value) {
  if (value === null) return "n/a";
  const tiny = value !== 0 && Math.abs(value) < 1e-6;
  return tiny ? String(value) : value.toLocaleString("en", { maximumFractionDigits: 12 });
}

const count = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;
const quiet = (text, tag = "p") => element(tag, { className: "quiet" }, text);
const link = (text, onclick) => element("button", { className: "link", onclick }, text);
const where = (list, test) => [...list.keys()].filter((index) => test(list[index]));
const superclassColor = (superclass) => superclasses.colors[(superclass - 1) % superclasses.colors.length];

function keyed({ name, color }) {
  const swatch = element("span", { className: "swatch", style: `background: ${color}` });
  return element("span", {}, swatch, element("bdi", {}, name));
}

// A layer has a caption, a legend, and each unit's colour and text.

function rampColor(colors, share) {
  const place = share * (colors.length - 1);
  const [from, to] = [colors[Math.floor(place)], colors[Math.ceil(place)]];
  return `rgb(${from.map((channel, i) => Math.round(channel + (to[i] - channel) * (place % 1)))})`;
}

function rampLayer(name, values, caption, colors = VIRIDIS) {
  const known = values.filter((value) => value !== null);
  const [low, high] = [Math.min(...known), Math.max(...known)];
  const stops = colors.map((rgb) => `rgb(${rgb})`);
  const ramp = element("span", { className: "ramp", style: `background: linear-gradient(90deg, ${stops})` });
  return {
    caption,
    legend: known.length ? [number(low), ramp, number(high)] : [],
    color: (unit) => (values[unit] === null ? BLANK : rampColor(colors, (values[unit] - low) / (high - low || 1))),
    text: (unit) => `${name} = ${number(values[unit])}`,
  };
}

function featureLayer({ name, values }) {
  return rampLayer(name, values, `Each unit's weight for ${name}, in original units.`);
}

const LAYERS = {
  umatrix: () =>
    rampLayer(
      "distance to neighbours",
      neighborDistance,
      "Mean distance to neighbouring units, in scaled units. Dark ridges divide groups.",
      YELLOW_TO_BLUE,
    ),
  hits: () => ({
    ...rampLayer("hits", hits.map((n) => n || null), "Training rows on each unit."),
    text: (unit) => count(hits[unit], "training row"),
    marks: () => (map.step < 45 ? [] : where(hits, Boolean).map((unit) => [unit, number(hits[unit])])),
  }),
  labels: () => ({
    caption: "Each unit's label.",
    legend: labels.classes.map(keyed),
    color: (unit) => (hits[unit] ? labels.classes[labels.ofUnits[unit]].color : BLANK),
    text: (unit) => labels.classes[labels.ofUnits[unit]].name,
  }),
  superclasses() {
    // Past the palette's end, numbers would bury the map.
    const numbers = superclasses.colors.map((_, index) => index + 1);
    const marks = numbers.map((n) => [map.middleOf(where(superclasses.ofUnits, (of) => of === n)), n]);
    return {
      caption: "Superclasses: groups of similar units.",
      legend: numbers.map((n) => keyed({ name: n, color: superclassColor(n) })),
      color: (unit) => superclassColor(superclasses.ofUnits[unit]),
      text: (unit) => `superclass ${superclasses.ofUnits[unit]}`,
      marks: () => marks,
    };
  },
};

// A selection has the panel's content and, perhaps, a chosen unit or a set of lit ones.

function table(lines) {
  const line = ([name, ...values]) =>
    element("tr", {}, element("th", {}, name), ...values.map((value) => element("td", { className: "number" }, value)));
  return element("table", {}, ...lines.map(line));
}

function rowFacts(row) {
  return [rows.labels, rows.splits].filter(Boolean).map(({ names, codes }) => names[codes[row]]).filter(Boolean);
}

const rowName = (row) => (rows.named ? rows.ids[row] : `Row ${rows.ids[row]}`);

function rowList(listed, heading = "Rows") {
  const list = element("div", { id: "rows" });
  const line = (row) =>
    element("div", { className: "row" }, link(rowName(row), () => select(ofRow(row))), quiet(rowFacts(row).join(", "), "span"));
  const more = link("Show more", () => {
    const shown = list.childElementCount;
    list.append(...listed.slice(shown, shown + PAGE_OF_ROWS).map(line));
    more.hidden = list.childElementCount === listed.length;
  });
  more.onclick();
  const sampled = rows.ids.length < rows.total ? ` among the ${number(rows.ids.length)} of ${number(rows.total)} in this report` : "";
  return [element("h4", {}, `${heading}: ${number(listed.length)}${sampled}`), list, more];
}

function ofUnit(unit) {
  const facts = [
    ["Training rows", number(hits[unit])],
    ["Distance to neighbours", number(neighborDistance[unit])],
  ];
  if (superclasses) facts.push(["Superclass", superclasses.ofUnits[unit]]);
  if (labels) facts.push(["Label", labels.classes[labels.ofUnits[unit]].name]);
  const mix = labels ? labels.mix[unit].map(([label, n]) => [keyed(labels.classes[label]), number(n)]) : [];
  const weights = table(features.map(({ name, values }) => [name, number(values[unit])]));
  const parts = [
    [element("h4", {}, "Weights, in original units"), weights],
    rowList(where(rows.units, (of) => of === unit)),
  ];
  // Many features would push the rows out of sight.
  if (features.length > 12) parts.reverse();
  return {
    unit,
    content: [
      element("h3", {}, `Unit ${unit}`),
      quiet(`Map row ${Math.floor(unit / grid.cols)}, column ${unit % grid.cols}`),
      table(facts),
      ...(mix.length ? [element("h4", {}, "Commonest labels"), table(mix)] : []),
      ...parts.flat(),
    ],
  };
}

function ofRow(row) {
  const unit = rows.units[row];
  const facts = rowFacts(row);
  if (superclasses) facts.push(`superclass ${superclasses.ofUnits[unit]}`);
  const own = rows.values[row];
  const lines = own?.map((value, i) => [features[i].name, number(value), number(features[i].values[unit])]);
  return {
    unit,
    content: [
      element("h3", {}, rowName(row)),
      quiet(facts.join(", ")),
      ...(own ? [table([["", "This row", "Its unit"], ...lines])] : []),
      element("h4", {}, "Lies on"),
      ...ofUnit(unit).content,
    ],
  };
}

function ofSuperclass(superclass) {
  const lit = new Set(where(superclasses.ofUnits, (of) => of === superclass));
  const heading = element("h3", {}, keyed({ name: `Superclass ${superclass}`, color: superclassColor(superclass) }));
  return { lit, content: [heading, quiet(count(lit.size, "unit")), ...rowList(where(rows.units, (unit) => lit.has(unit)))] };
}

function ofSearch(typed) {
  const query = typed.trim().toLowerCase();
  if (!query) return null;
  const exact = where(rows.ids, (id) => id.toLowerCase() === query);
  // Part of a name is worth finding; part of a row number is not.
  const partial = where(rows.ids, (id) => rows.named && id.toLowerCase() !== query && id.toLowerCase().includes(query));
  const found = exact.concat(partial);
  if (found.length === 1) return ofRow(found[0]);
  return {
    lit: new Set(found.map((row) => rows.units[row])),
    content: [element("h3", {}, found.length ? "Matching rows" : "No row matches"), ...rowList(found, "Matches")],
  };
}

// What is on show.

let layer;
let selection = null;
let hovered = null;

function draw() {
  map.fit(byId("stage").clientWidth, Math.max(320, 0.68 * innerHeight));
  hits.forEach((n, unit) => {
    map.context.globalAlpha = !selection?.lit || selection.lit.has(unit) ? 1 : 0.18;
    map.fill(unit, layer.color(unit));
    if (!n) map.dot(unit);
  });
  map.context.globalAlpha = 1;
  if (byId("borders")?.checked) map.borders(superclasses.ofUnits);
  for (const [unit, text] of layer.marks?.() ?? []) map.write(unit, text);
  if (selection?.unit !== undefined) map.outline(selection.unit);
}

function showPanel(shown) {
  const hint = quiet("Point at a unit to see its values and rows. Click or tap to keep it, and again to let go.");
  byId("panel").replaceChildren(...(shown?.content ?? [hint]));
  byId("panel").scrollTop = 0;
}

function select(chosen) {
  selection = chosen;
  showPanel(selection);
  draw();
}

function showLayer(name) {
  layer = name in LAYERS ? LAYERS[name]() : featureLayer(features[name]);
  for (const button of byId("layers").querySelectorAll("button")) {
    button.setAttribute("aria-pressed", button.dataset.layer === name);
  }
  byId("feature").value = name in LAYERS ? "" : name;
  byId("feature").classList.toggle("chosen", !(name in LAYERS));
  byId("legend").replaceChildren(...layer.legend);
  byId("caption").textContent = layer.caption + (hits.includes(0) ? " A dot marks an empty unit." : "");
  byId("readout").textContent = "";
  draw();
}

map.canvas.onpointermove = (event) => {
  const unit = map.unitUnder(event);
  if (unit === hovered) return;
  hovered = unit;
  byId("readout").textContent = unit === null ? "" : `Unit ${unit}: ${layer.text(unit)}`;
  if (!selection && unit !== null) showPanel(ofUnit(unit));
};
map.canvas.onclick = (event) => {
  const unit = map.unitUnder(event);
  select(unit === null || unit === selection?.unit ? null : ofUnit(unit));
};
map.canvas.onkeydown = (event) => {
  if (event.key === "Escape") select(null);
  const move = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -grid.cols, ArrowDown: grid.cols }[event.key];
  if (!move) return;
  event.preventDefault();
  const unit = selection?.unit === undefined ? 0 : selection.unit + move;
  if (unit in hits) select(ofUnit(unit));
};
for (const button of document.querySelectorAll("[data-layer]")) {
  button.onclick = () => showLayer(button.dataset.layer);
}
for (const button of document.querySelectorAll("[data-superclass]")) {
  button.onclick = () => {
    select(ofSuperclass(Number(button.dataset.superclass)));
    byId("explorer").scrollIntoView();
  };
}
features.forEach(({ name }, index) => byId("feature").add(new Option(name, index)));
byId("feature").onchange = (event) => showLayer(event.target.value);
byId("search").oninput = (event) => select(ofSearch(event.target.value));
byId("borders")?.addEventListener("change", draw);
addEventListener("resize", draw);

showLayer(superclasses?.colors.length > 1 ? "superclasses" : "umatrix");
showPanel(null);
