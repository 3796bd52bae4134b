// The one state of the page. Views change it with `update`, and `follow` the parts that they show.

/** The address keeps these parts of the state. */
export const KEPT = {
  layer: "",
  /** A selection is { kind, keys }, where the kinds are those of selection.js. */
  selection: null,
  /** The reader has opened this row. */
  row: null,
  query: "",
  filters: [],
  /** These groups' paths stay drawn while something else is selected or searched for. */
  paths: [],
  /** The table is sorted by this column's key, after "-" if the order is falling. */
  sort: "",
  planeOrder: "",
  borders: true,
  /** The reader has typed these names, by superclass number. */
  names: {},
};

export const state = {
  ...KEPT,
  pointed: null,
  lasso: null,
  several: false,
  /** The page last jumped to this { id }. */
  jump: null,
  printing: false,
  /** This is true if the last change continued a gesture, so that Back undoes both at once. */
  amended: false,
};

const followers = [];

const valuesOf = (keys) => keys.map((key) => state[key]);
const differ = (now, before) => !before || now.some((value, i) => value !== before[i]);

/** Return a function that calls `make` again only when these parts of the state have changed. */
export function derived(keys, make) {
  let seen, result;
  return () => {
    const now = valuesOf(keys);
    if (differ(now, seen)) [seen, result] = [now, make()];
    return result;
  };
}

export function follow(keys, show) {
  followers.push(derived(keys, show));
}

export function update(changes, amended = false) {
  Object.assign(state, changes, { amended });
  for (const follower of followers) follower();
}
