// Each view follows state.js, and none calls another. The address starts them, so it comes last.

import "./superclasses.js";
import "./controls.js";
import "./map.js";
import "./planes.js";
import "./panel.js";
import "./table.js";
import "./print.js";
import "./address.js";
