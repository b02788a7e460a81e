// Reaches into the libraries of frameworks.js as they load, by one line at the end of their files.
//
// An ES module's exports can be changed only from within. Node's asynchronous loader hooks would
// do that too, but start a thread and slow every import down.
"use strict";

const Module = require("node:module");
const { safely } = require("./exporter.js");
const { targets } = require("./frameworks.js");
const { nearestCaller } = require("./stack.js");
const { wrapMethod } = require("./wrap.js");

const PATCH = "retrylens.patch";

/**
 * Returns the line to add to a file, which is empty for nearly all.
 * @param {string} name A path or a URL.
 */
function epilogueFor(name) {
  const at = name.lastIndexOf("node_modules");
  if (at < 0) return "";
  const file = name.slice(at + "node_modules/".length).replaceAll("\\", "/").replace("%40", "@");
  const index = targets.findIndex((target) => target.file.test(file));
  if (index < 0) return "";
  const calls = Object.keys(targets[index].patches).map((declared) =>
    `try{const made=globalThis[Symbol.for("${PATCH}")](${index},"${declared}","${/^(@[^/]+\/)?[^/]+/.exec(file)?.[0]}",` +
    `typeof ${declared}=="undefined"?void 0:${declared},typeof exports=="undefined"?void 0:exports);if(made)${declared}=made}catch{}`);
  return `\n;${calls.join("")}\n`;
}

/** @type {WeakSet<object>} Some versions of Node pass a file through both of the hooks below. */
const patched = new WeakSet();

/** @type {(index: number, name: string, library: string, declared: any, exports: any) => unknown} */
function patch(index, name, library, declared, exports) {
  // A file that only passes a name on leaves it to the file that declares it.
  if (declared === undefined || patched.has(declared)) return undefined;
  patched.add(declared);
  return safely(library, () => {
    const made = targets[index].patches[name](declared);
    if (!made) return undefined;
    patched.add(made);
    if (exports && Object.getOwnPropertyDescriptor(exports, name)?.value === declared) exports[name] = made;
    return made;
  });
}

/**
 * Returns the line to add to a file that is being read. A bundler reads the same files, and must get them as they are.
 * @param {unknown} file
 */
function epilogueWhenLoading(file) {
  const epilogue = file instanceof URL ? epilogueFor(file.pathname) : "";
  return epilogue && safely("frameworks", nearestCaller) === "node:internal/modules/esm/load" ? Buffer.from(epilogue) : undefined;
}

function hookModules() {
  const [major, minor] = process.versions.node.split(".").map(Number);
  if (major > 25 || (major === 25 && minor >= 1)) {
    Reflect.get(Module, "registerHooks")({
      /** @type {(url: string, context: object, next: (url: string, context: object) => {format?: string, source?: any}) => object} */
      load(url, context, next) {
        const loaded = next(url, context);
        const epilogue = loaded.format === "module" && loaded.source ? epilogueFor(url) : "";
        return epilogue ? { ...loaded, source: Buffer.from(loaded.source).toString() + epilogue } : loaded;
      },
    });
    return;
  }
  // Earlier versions lack that hook, or break asynchronous ones with it. They read modules by these functions.
  wrapMethod(require("node:fs"), "readFileSync", (read, [file]) => {
    const epilogue = epilogueWhenLoading(file);
    return epilogue ? Buffer.concat([read(), epilogue]) : read();
  });
  wrapMethod(require("node:fs/promises"), "readFile", (read, [file]) => {
    const epilogue = epilogueWhenLoading(file);
    return epilogue ? read().then((/** @type {Buffer} */ source) => Buffer.concat([source, epilogue])) : read();
  });
}

function hookLoaders() {
  Object.defineProperty(globalThis, Symbol.for(PATCH), { value: patch });
  wrapMethod(Module.prototype, "_compile", (compile, [source, filename, ...rest]) => {
    const epilogue = typeof source === "string" ? epilogueFor(String(filename)) : "";
    return epilogue ? compile([source + epilogue, filename, ...rest]) : compile();
  });
  hookModules();
}

module.exports = { hookLoaders };
