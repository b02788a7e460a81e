// The part of the vendored htmx that the pages' scripts use.
declare const htmx: { ajax(method: string, path: string, target: string): Promise<void> };

interface DocumentEventMap {
  "htmx:afterOnLoad": CustomEvent<{ elt: Element }>;
  "htmx:configRequest": CustomEvent<{ elt: Element; headers: Record<string, string> }>;
  "htmx:sendError": CustomEvent<{ target: Element }>;
}
