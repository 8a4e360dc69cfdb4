// Runs in the browser: a host that shows one page in a sandbox, under the official bridge.

import {
  AppBridge,
  type McpUiHostContext,
  PostMessageTransport,
} from "@modelcontextprotocol/ext-apps/app-bridge";

declare global {
  interface Window {
    bridge: AppBridge;
    mount: typeof mount;
  }
}

// No wider than what a host allows a resource that declares no domains.
const POLICY = "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'";

async function mount(html: string, hostContext: McpUiHostContext): Promise<void> {
  const frame = document.createElement("iframe");
  frame.setAttribute("sandbox", "allow-scripts");
  frame.style.cssText = "display: block; width: 100%; border: 0";
  document.body.style.margin = "0";
  document.body.append(frame);
  const view = frame.contentWindow as Window;

  const bridge = new AppBridge(
    null,
    { name: "tallygate-tests", version: "0" },
    {},
    { hostContext },
  );
  window.bridge = bridge;
  bridge.onerror = (error) => console.error(error.message);
  bridge.addEventListener("sizechange", ({ height }) => {
    frame.style.height = `${height}px`;
  });
  const initialized = new Promise((resolve) => bridge.addEventListener("initialized", resolve));
  await bridge.connect(new PostMessageTransport(view, view));
  const policy = `<meta http-equiv="Content-Security-Policy" content="${POLICY}">`;
  frame.srcdoc = html.replace("<head>", `<head>${policy}`);
  await initialized;
}

window.mount = mount;
