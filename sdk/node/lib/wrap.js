"use strict";

/** @typedef {(proceed: (args?: any[]) => any, args: any[], self: any) => any} Around */

/**
 * Returns a function that stands in for another, with its name, length and properties.
 * @template {Function} F
 * @param {F} original
 * @param {Around} around It calls `proceed` once, with other arguments or none.
 * @returns {F}
 */
function standIn(original, around) {
  return new Proxy(original, { apply: (_, self, args) => around((given = args) => Reflect.apply(original, self, given), args, self) });
}

/**
 * Wraps an object's method. It throws if there is none, as in a version that the hooks do not know.
 * @param {any} owner
 * @param {string} name
 * @param {Around} around
 */
function wrapMethod(owner, name, around) {
  const enumerable = Object.getOwnPropertyDescriptor(owner, name)?.enumerable ?? false;
  Object.defineProperty(owner, name, { value: standIn(owner[name], around), enumerable, writable: true, configurable: true });
}

module.exports = { standIn, wrapMethod };
