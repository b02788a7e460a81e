// Stands for what a user has in NODE_OPTIONS already.
globalThis.preloaded = true;
