// All tests of the page, in one process so that they share a browser. Those whose names begin with
// "tour" pass through every view, and are the ones that `run` repeats in Firefox.

import "./views.js";
import "./figures.js";
import "./navigation.js";
import "./layout.js";
