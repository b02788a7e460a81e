// The part of the vendored htmx that the pages' scripts use.
declare const htmx: { ajax(method: string, path: string, target: string): Promise<void> };

interface DocumentEventMap {
  "htmx:sendError": CustomEvent<{ target: Element }>;
}
