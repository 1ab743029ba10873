// A browser and a running `optscope view`, for the tests and the benchmark. The browser is Chromium,
// or Firefox with OPTSCOPE_BROWSER=firefox.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { createInterface } from "node:readline";
import { chromium, firefox } from "playwright-core";

function findProgram(name) {
  const paths = process.env.PATH.split(":").map((folder) => `${folder}/${name}`);
  const path = paths.find(existsSync);
  if (!path) throw new Error(`${name} is not on the PATH`);
  return path;
}

// Playwright turns off most of each browser's updates and telemetry. For the rest, neither may use a
// proxy or look up a name, which leaves them the test's own server at 127.0.0.1.
const launchers = {
  chromium: () =>
    chromium.launch({
      executablePath: process.env.CHROMIUM ?? findProgram("chromium"),
      args: [
        "--disable-gpu",
        "--disable-quic",
        "--no-proxy-server",
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
      ],
      ignoreDefaultArgs: ["--hide-scrollbars"],
    }),
  firefox: () =>
    firefox.launch({
      // An unpatched Firefox, driven through WebDriver BiDi. From 1.65 on, Playwright sends it
      // emulation.setMediaFeaturesOverride, which Firefox 153 does not know.
      channel: "moz-firefox",
      executablePath: findProgram("firefox-esr"),
      firefoxUserPrefs: {
        "network.proxy.type": 0,
        "network.dns.disabled": true,
        "network.trr.mode": 5, // no DNS over HTTPS either
        "network.captive-portal-service.enabled": false,
        "dom.push.connection.enabled": false,
        // Each test opens one page, so processes that are started ahead of time only cost CPU.
        "dom.ipc.processPrelaunch.enabled": false,
      },
    }),
};

export function launchBrowser() {
  const name = process.env.OPTSCOPE_BROWSER || "chromium";
  if (!launchers[name]) throw new Error(`OPTSCOPE_BROWSER is chromium or firefox, not ${name}`);
  return launchers[name]();
}

/** Waits for an element that matches the selector and holds the text. */
export const shows = (page, selector, hasText) =>
  page.locator(selector, { hasText }).first().waitFor();

export async function press(page, ...keys) {
  for (const key of keys) await page.keyboard.press(key);
}

/** Back (-1) or Forward (1). In Firefox, page.goBack() can wait for a load that never comes. */
export const travel = (page, steps) => page.evaluate((by) => window.history.go(by), steps);

/** `stop` gives the exit status, and all that was said on standard error. */
export async function startViewer(program, words, options = {}) {
  const child = spawn(program, ["view", ...words], options);
  let said = "";
  child.stderr.on("data", (text) => (said += text));
  const ended = once(child, "close");
  const [address] = await Promise.race([once(createInterface(child.stdout), "line"), ended]);
  if (typeof address !== "string") throw new Error(`optscope view ended: ${said}`);
  const stop = async () => {
    child.kill("SIGINT");
    const [status] = await ended;
    return { status, said };
  };
  return { address, stop };
}

/** `problems` gathers errors, and requests for anything but the page's own files. */
export async function openPage(browser, address, options = {}) {
  const page = await browser.newPage({ viewport: { width: 1400, height: 900 }, ...options });
  page.setDefaultTimeout(Number(process.env.OPTSCOPE_PATIENCE_MS ?? 30000));
  const problems = [];
  page.on("console", (message) => message.type() === "error" && problems.push(message.text()));
  page.on("pageerror", (error) => problems.push(String(error)));
  page.on("dialog", (dialog) => problems.push(`dialog: ${dialog.message()}`) && dialog.dismiss());
  page.on("request", (request) => {
    if (!request.url().startsWith(address.split("#")[0])) problems.push(request.url());
  });
  await page.goto(address);
  return { page, problems };
}
