// Loads the hooks, once in each process. It must parse on any Node, since NODE_OPTIONS reaches them all.
"use strict";

try {
  if (parseInt(process.versions.node, 10) >= 20) require("./lib/install.js");
} catch (ignored) { // eslint-disable-line no-unused-vars
  // The program runs on without them.
}
