// On paper nothing can be unfolded or scrolled to, so the views lay out their long lists.

import { all } from "./dom.js";
import { follow, state, update } from "./state.js";

let folded = [];

follow(["printing"], () => {
  if (state.printing) folded = all("details:not([open])");
  for (const details of folded) details.open = state.printing;
});

addEventListener("beforeprint", () => update({ printing: true, pointed: null }));
addEventListener("afterprint", () => update({ printing: false }));
matchMedia("print").onchange = ({ matches }) => update({ printing: matches });
