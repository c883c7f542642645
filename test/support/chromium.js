import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { chromium } from "playwright-core";

export const INSTALL_CHROMIUM = "install it with `apt-get install chromium`, or set CHROMIUM_PATH";
const NAMES = ["chromium", "chromium-browser", "google-chrome"];
const FLAGS = [
  "--disable-gpu",
  "--disable-quic",
  "--no-first-run",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
];

export const chromiumPath = (
  process.env.CHROMIUM_PATH
    ? [process.env.CHROMIUM_PATH]
    : (process.env.PATH ?? "").split(delimiter).flatMap((folder) => NAMES.map((name) => join(folder, name)))
).find((path) => existsSync(path));

export function launchChromium() {
  if (!chromiumPath) throw new Error(`Chromium was not found: ${INSTALL_CHROMIUM}.`);
  return chromium.launch({ executablePath: chromiumPath, args: FLAGS });
}
