// A scratch folder with the sample sources, and optscope run in it.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { cpSync, mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { fileURLToPath } from "node:url";
import { openPage, startViewer } from "./browser.js";

const root = fileURLToPath(new URL("../..", import.meta.url));
export const program = `${process.env.OPTSCOPE_BUILD ?? `${root}build`}/bin/optscope-sanitized`;

/** The options of a test that only `make test-all` runs. */
export const SLOW = { skip: !process.env.OPTSCOPE_SLOW_TESTS };

export class Project {
  constructor() {
    this.home = mkdtempSync(`${tmpdir()}/viewer-`);
    this.path = `${this.home}/project`;
    cpSync(`${root}tests/samples`, this.path, { recursive: true });
    mkdirSync(`${this.home}/tmp`);
    const env = { ...process.env, XDG_CACHE_HOME: this.home, TMPDIR: `${this.home}/tmp` };
    // At some heap addresses, GCC's LeakSanitizer misjudges the size of the thread-local storage of
    // a library that `view` loads, and crashes. This leaves the check for leaks on.
    env.ASAN_OPTIONS = `${env.ASAN_OPTIONS ?? ""}:intercept_tls_get_addr=0`;
    this.options = { cwd: this.path, env };
  }

  remove() {
    rmSync(this.home, { recursive: true });
  }

  optscope(...words) {
    const done = spawnSync(program, words, {
      ...this.options,
      encoding: "utf8",
      maxBuffer: Infinity,
    });
    assert.equal(done.status, 0, done.stderr);
    return done.stdout;
  }

  record(command, ...flags) {
    this.optscope("record", ...flags, "--", "sh", "-c", command);
  }

  rows(...words) {
    return JSON.parse(this.optscope(...words, "--json")).rows;
  }

  /** Runs `work` with the address of a viewer, which must then end well. */
  async serve(words, work, env = { DISPLAY: "", WAYLAND_DISPLAY: "", BROWSER: "" }) {
    const options = { ...this.options, env: { ...this.options.env, ...env } };
    const viewer = await startViewer(program, words, options);
    try {
      await work(viewer.address);
    } finally {
      const { status, said } = await viewer.stop();
      assert.doesNotMatch(said, /Sanitizer|runtime error/);
      assert.equal(status, 0, said);
    }
  }

  view(browser, words, work) {
    return this.serve(words, (address) => visit(browser, address, work));
  }

  report(browser, words, work) {
    this.optscope("export", "html", "-o", "report.html", ...words);
    return visit(browser, `file://${this.path}/report.html`, work);
  }
}

async function visit(browser, address, work) {
  const { page, problems } = await openPage(browser, address);
  try {
    await work(page, (place) => page.goto(`${address}#/${place}`));
    assert.deepEqual(problems, []);
  } finally {
    await page.close();
  }
}
