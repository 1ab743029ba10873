// Chromium and a running `optscope view`, for the tests and the benchmark.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { createInterface } from "node:readline";
import { chromium } from "playwright-core";

export const browserPath =
  process.env.CHROMIUM ??
  process.env.PATH.split(":")
    .map((folder) => `${folder}/chromium`)
    .find(existsSync);

export const launchBrowser = () =>
  chromium.launch({
    executablePath: browserPath,
    args: ["--disable-gpu", "--disable-quic"],
    ignoreDefaultArgs: ["--hide-scrollbars"],
  });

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
