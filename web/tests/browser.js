// A browser and a running `optscope view`, for the tests and the benchmark. The browser is Chromium,
// or Firefox with OPTSCOPE_BROWSER=firefox.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { chromium, firefox } from "playwright-core";

const PATIENCE_MS = Number(process.env.OPTSCOPE_PATIENCE_MS ?? 30000);

const downloadsPath = mkdtempSync(`${tmpdir()}/downloads-`);
process.on("exit", () => rmSync(downloadsPath, { recursive: true, force: true }));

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
      downloadsPath,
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
      downloadsPath,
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

/** The bytes that a click downloads. Firefox saves the page's downloads without telling Playwright. */
export async function downloadedBy(button) {
  const earlier = readdirSync(downloadsPath);
  await button.click();
  for (const start = Date.now(); Date.now() - start < PATIENCE_MS; await sleep(50)) {
    const names = readdirSync(downloadsPath).filter((name) => !earlier.includes(name));
    if (!names.length || names.some((name) => /\.(?:part|crdownload)$/.test(name))) continue;
    const bytes = readFileSync(`${downloadsPath}/${names[0]}`);
    if (bytes.length) return bytes;
  }
  throw new Error("nothing was downloaded");
}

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
  page.setDefaultTimeout(PATIENCE_MS);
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
