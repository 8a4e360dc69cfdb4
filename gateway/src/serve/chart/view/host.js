// The view's side of the MCP Apps protocol: JSON-RPC over postMessage.

/**
 * @typedef {object} HostContext
 * @property {string} [theme]
 * @property {{variables?: Record<string, string | undefined>}} [styles]
 *
 * @typedef {{content?: {type: string, text?: string}[], isError?: boolean}} ToolResult
 *
 * @typedef {object} Listener
 * @property {(context: HostContext) => void} context Gets all of it, whichever part changed.
 * @property {(args: Record<string, unknown>) => void} input
 * @property {(result: ToolResult) => void} result
 * @property {(reason: string | undefined) => void} cancelled
 * @property {(message: string) => void} refused
 * @property {() => void} teardown
 */

const PROTOCOL_VERSION = "2026-01-26";
const INITIALIZE_ID = 1;
const METHOD_NOT_FOUND = -32601;

/** @param {object} message */
function send(message) {
  // A sandboxed page is not told its host's origin.
  window.parent.postMessage({ jsonrpc: "2.0", ...message }, "*");
}

/**
 * @param {string} version
 * @param {Listener} listener
 */
export function connect(version, listener) {
  /** @type {HostContext} */
  let context = {};
  /** @param {HostContext | undefined} change */
  const update = (change) => {
    context = { ...context, ...change };
    listener.context(context);
  };
  // The width is the host's to choose.
  const sizes = new ResizeObserver(() => {
    const height = Math.ceil(document.body.getBoundingClientRect().height);
    send({ method: "ui/notifications/size-changed", params: { height } });
  });

  window.addEventListener("message", ({ source, data }) => {
    if (source !== window.parent || data?.jsonrpc !== "2.0") return;
    const { id, method, params, result, error } = data;
    switch (method) {
      case undefined:
        if (id !== INITIALIZE_ID) return;
        if (error) return listener.refused(String(error.message));
        update(result?.hostContext);
        send({ method: "ui/notifications/initialized", params: {} });
        return sizes.observe(document.body);
      case "ui/notifications/host-context-changed":
        return update(params);
      case "ui/notifications/tool-input":
        return listener.input(params?.arguments ?? {});
      case "ui/notifications/tool-result":
        return listener.result(params ?? {});
      case "ui/notifications/tool-cancelled":
        return listener.cancelled(params?.reason);
      case "ui/resource-teardown":
        sizes.disconnect();
        listener.teardown();
        return send({ id, result: {} });
      case "ping":
        return send({ id, result: {} });
      default:
        if (id === undefined) return;
        return send({ id, error: { code: METHOD_NOT_FOUND, message: "Method not found" } });
    }
  });

  send({
    id: INITIALIZE_ID,
    method: "ui/initialize",
    params: {
      protocolVersion: PROTOCOL_VERSION,
      appInfo: { name: "tallygate", version },
      appCapabilities: {},
    },
  });
}
