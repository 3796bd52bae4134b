// On a narrow screen the panel is a sheet over the foot of the page, which must not hide the map.

import { byId } from "./dom.js";
import { follow, state } from "./state.js";

const GAP = 8;

// This is the width at which report.css makes the sheet.
export const isSheet = () => matchMedia("screen and (max-width: 56rem)").matches;

let touched = null;
addEventListener("pointerdown", ({ target }) => {
  touched = target instanceof Element ? target.closest(".board") : null;
});

/** Scroll the map that was tapped, or else the large one, out from under the sheet. */
function uncover() {
  if (!isSheet() || !byId("panel").offsetHeight) return;
  const { top, bottom } = (touched ?? byId("map")).getBoundingClientRect();
  const covered = bottom + GAP - byId("panel").getBoundingClientRect().top;
  // The search box stays on the screen while the reader types in it.
  const isTyping = document.activeElement === byId("search");
  const room = isTyping ? byId("search").getBoundingClientRect().top - GAP : top;
  if (covered > 0 && top < innerHeight) scrollBy(0, Math.min(covered, Math.max(0, room)));
}

// The map holds still under a lasso.
follow(["selection", "query", "row", "lasso", "jump"], () => {
  if (!state.lasso) requestAnimationFrame(uncover);
});

byId("fold").onclick = () => {
  const folded = byId("panel").classList.toggle("folded");
  byId("fold").textContent = folded ? "Unfold" : "Fold";
  uncover();
};
