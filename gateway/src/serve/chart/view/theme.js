// The host's theme, for the style sheet and for the canvas.

/** @import { HostContext } from "./host.js" */
import { element } from "./element.js";

export const systemIsDark = matchMedia("(prefers-color-scheme: dark)");

/**
 * The host's web fonts are left out, because they would need the network.
 * @param {HostContext} context
 */
export function applyTheme({ theme, styles }) {
  const root = document.documentElement;
  root.dataset.theme = theme ?? (systemIsDark.matches ? "dark" : "light");
  root.style.cssText = "";
  for (const [name, value] of Object.entries(styles?.variables ?? {})) {
    if (name.startsWith("--") && value) root.style.setProperty(name, value);
  }
}

/**
 * A canvas understands neither `var()` nor the `light-dark()` that hosts put in their variables.
 * @param {string} variable
 */
export function colorOf(variable) {
  const probe = document.body.appendChild(element("span"));
  probe.style.color = `var(${variable})`;
  const { color } = getComputedStyle(probe);
  probe.remove();
  return color;
}
