// The first screen, and the views of the timeline, the includes, the linked file and bisect. Expected
// values are the command line's, or follow from how the sources are written.
import assert from "node:assert/strict";
import { execSync } from "node:child_process";
import { readFileSync, statSync, writeFileSync } from "node:fs";
import { after, before, test } from "node:test";
import { inflateSync } from "node:zlib";
import { downloadedBy, launchBrowser, press, shows } from "./browser.js";
import { Project, SLOW } from "./project.js";

const project = new Project();
const write = (name, text) => writeFileSync(`${project.path}/${name}`, text);
const read = (name) => readFileSync(`${project.path}/${name}`, "utf8");
const json = (command, ...words) => JSON.parse(project.optscope(command, "--json", ...words));
const shell = (command) => execSync(command, { ...project.options, encoding: "utf8" });

const slow = (name, steps) => `#pragma once
constexpr int ${name}(int n) { int s = 0; for (int i = 0; i < n; i++) s ^= i; return s; }
static_assert(${name}(${steps}) >= 0);
struct end_of_${name} {};
`;

let browser;
before(async () => {
  // a.cpp reads light.h in two ways, and needs only the second.
  write("light.h", slow("light", 3000));
  write("heavy.h", `${slow("heavy", 70000)}#include "light.h"\n`);
  write("a.cpp", '#include "heavy.h"\n#include "light.h"\nint a() { return light(3); }\n');
  write("b.cpp", '#include "light.h"\nint a();\nint table[999];\nint main() { return a() - 3; }\n');
  write(
    "Makefile",
    "CXX = clang++-22\napp: a.o b.o\n\t$(CXX) $^ -o app\n\t$(CXX) -shared a.o -o a.so\n",
  );
  project.record("make", "--collect", "+frontend");
  browser = await launchBrowser();
});
after(async () => {
  await browser?.close();
  project.remove();
});

/** Runs `work` on the viewer, and again on a report. */
async function inBoth(work, recording = "optscope.db") {
  await project.view(browser, [recording], (page, open) => work(page, open, false));
  await project.report(browser, ["-i", recording], (page, open) => work(page, open, true));
}

/** The page rounds to three digits. */
function assertDuration(text, ns) {
  const [, number, unit] = /([\d.]+) (ns|µs|ms|s)/.exec(text);
  const shown = number * { ns: 1, µs: 1e3, ms: 1e6, s: 1e9 }[unit];
  assert.ok(Math.abs(shown - ns) <= 0.006 * ns, `${text} is not ${ns} ns`);
}

async function assertFitsNarrowWindow(page) {
  await page.setViewportSize({ width: 420, height: 800 });
  await page.waitForFunction(() =>
    [...document.querySelectorAll("html, main, main > *, .card, .include-graph")].every(
      (element) => element.scrollWidth <= element.clientWidth + 1,
    ),
  );
  await page.setViewportSize({ width: 1400, height: 900 });
}

/** All answers that a report holds, as one text. */
function reportText(...words) {
  project.optscope("export", "html", "-o", "text.html", ...words);
  const packed = read("text.html").matchAll(/data-question="[^"]*">([^<]*)</g);
  return [...packed].map(([, text]) => inflateSync(Buffer.from(text, "base64"))).join("\n");
}

const BUILD = "[aria-label='Make the build faster']";
const RUN = "[aria-label='Make the program faster']";

async function checkTimeline(page) {
  const { rows } = json("top", "--critical-path");
  await page.getByRole("link", { name: "Critical path" }).click();
  await shows(page, "[aria-label='Critical path'] header", "in 2 compiles");
  await shows(page, ".ranked", rows.at(-1).subject);
  const lines = await page.locator(".ranked").allInnerTexts();
  assert.equal(lines.length, rows.length);
  rows.forEach(({ subject, path_ns: ns }, at) => {
    assert.ok(lines[at].includes(subject));
    assertDuration(lines[at], ns);
  });
  await assertFitsNarrowWindow(page);
  const index = rows.findIndex((row) => row.subject === "a.cpp");
  for (let at = 0; at <= index; at++) {
    await press(page, "j");
    await shows(page, ".ranked[aria-current=true]", rows[at].subject);
  }
  await press(page, "z");
  await shows(page, "button", "Zoom out");
  await press(page, "Enter");
  await shows(page, ".chip", "a.cpp");
}

async function checkIncludes(page) {
  const lines = project.rows("top", "--includes");
  const [ofHeavy, ofLightInB] = ["a.cpp:1", "b.cpp:1"].map(
    (place) => lines.find((row) => row.location === place).total_ns,
  );
  // No line of a.cpp takes light.h with it. The trace has its time, but by the wall clock.
  const query = "SELECT self_ns FROM headers WHERE module = 'a.cpp' ORDER BY header";
  const [heavy, light] = project.rows("sql", query).map((row) => row.self_ns);
  const ofLightInA = (light * ofHeavy) / heavy;
  const middle = page.locator("[aria-label='Selected file']");
  await shows(page, "[aria-label='Selected file']", "heavy.h");
  assertDuration(await middle.innerText(), ofHeavy + ofLightInA);
  const includer = await page.locator("[aria-label='Included by'] .node small").innerText();
  assert.match(includer, /^line 1, .* would go/);
  assertDuration(includer, ofHeavy);
  await assertFitsNarrowWindow(page);
  await press(page, "j");
  await shows(page, "[aria-label='Selected file']", "in 2 of 2 compiles");
  assertDuration(await middle.innerText(), ofLightInA + ofLightInB);
  const names = await page.locator("[aria-label='Included by'] .node span.cut").allInnerTexts();
  assert.deepEqual(names.sort(), ["a.cpp", "b.cpp", "heavy.h"]);
  await page.locator("[aria-label='Included by'] .node", { hasText: "a.cpp" }).press("Enter");
  await shows(page, "[aria-label=Includes] .node", "line 2, others include it too");
}

async function checkSize(page) {
  const tiles = async () => {
    const titles = await page
      .locator(".treemap > .tile")
      .evaluateAll((all) => all.map((tile) => tile.title));
    const pairs = titles.map((title) => /^(.*)\n([\d,]+) byte/.exec(title));
    return Object.fromEntries(
      pairs.map(([, name, size]) => [name, Number(size.replaceAll(",", ""))]),
    );
  };
  const expected = (file) =>
    Object.fromEntries(
      project
        .rows("size", "--binary", file, "--by", "module")
        .filter((row) => row.memory_bytes && !["(headers)", "(padding)"].includes(row.module))
        .map((row) => [row.module, row.memory_bytes]),
    );
  for (const file of ["a.so", "app"]) {
    await page.getByLabel("Linked file").selectOption(file);
    const length = statSync(`${project.path}/${file}`).size.toLocaleString("en-US");
    await shows(page, "footer", `Its file has ${length},`);
    assert.deepEqual(await tiles(), expected(file));
  }
  await assertFitsNarrowWindow(page);
  await page.locator(".treemap > .tile[title^='b.cpp']").press("Enter");
  await shows(page, ".trail", "b.cpp");
  const parts = await tiles();
  assert.equal(parts.table, 999 * 4);
  assert.equal(
    Object.values(parts).reduce((a, b) => a + b),
    expected("app")["b.cpp"],
  );
  await press(page, "u");
  await shows(page, ".treemap > .tile[title^='a.cpp']");
}

test("before any measurement: estimates, the critical path, the includes and the linked files", () =>
  inBoth(async (page, open) => {
    await shows(page, `${BUILD} .change`, "a.cpp:1");
    assert.equal(await page.locator(`${BUILD} .badge:not(:text-is('estimate'))`).count(), 0);
    await shows(page, `${BUILD} .next .command`, "optscope why --build");
    await shows(page, `${RUN} .next .command`, "optscope tune --");
    await assertFitsNarrowWindow(page);
    await checkTimeline(page);
    await open("includes");
    await checkIncludes(page);
    await open("size");
    await checkSize(page);
    await open("bisect");
    await shows(page, ".empty pre", "optscope bisect --");
  }));

test("many modules are put in folders, and a module with many symbols opens whole", async () => {
  const symbol = (name, size) =>
    `.type ${name},@object\n.size ${name},${size}\n${name}: .zero ${size}\n`;
  const times = (count, make) => Array.from({ length: count }, (_, at) => make(at)).join("");
  const modules = times(
    70,
    (at) => `.file "lib/${at % 2 ? "odd" : "even"}/m${at}.c"\n${symbol(`m${at}`, 100)}`,
  );
  const large = `.file "large.c"\n${times(10000, (at) => symbol(`large${at}`, 3))}`;
  write(
    "many.s",
    `.data\n${modules}${large}.file "small.c"\n${times(9, (at) => symbol(`s${at}`, 1))}`,
  );
  project.record("clang-22 -shared many.s bisect/shift.c -o many.so", "-o", "many.db");
  await project.view(browser, ["many.db"], async (page, open) => {
    await open("size");
    await shows(page, ".treemap > .tile");
    await page.keyboard.press("ArrowRight"); // with no Tab before it
    await shows(page, ".treemap > .tile:first-child:focus");
    await page.locator(".treemap > .tile[title^='lib/'][title*='7,000 bytes']").click();
    await page.locator(".treemap > .tile[title^='lib/odd/'][title*='3,500 bytes']").click();
    await shows(page, ".treemap > .tile[title^='lib/odd/m69.c'][title*='100 bytes']");
    await open("size?at=large.c");
    await page.locator(".treemap > .tile", { hasText: "9,850 smaller" }).click();
    await shows(page, ".treemap > .tile", "9,700 smaller");
    await open("size?at=small.c");
    await shows(page, ".treemap > .tile[title^=s8]");
  });
});

test("the viewer reads and patches no file that a recording from elsewhere names", () =>
  project.serve(
    ["optscope.db"],
    async (address) => {
      const ask = async (name) => (await fetch(`${address}api/${name}`)).text();
      assert.doesNotMatch(await ask("estimates"), /#include \\"|patch -p1/);
      // Only the source itself tells that a.cpp includes light.h too.
      assert.equal(JSON.parse(await ask("header-graph")).edges.length, 5 * 3);
    },
    { XDG_CACHE_HOME: `${project.home}/tmp`, DISPLAY: "", WAYLAND_DISPLAY: "", BROWSER: "" },
  ));

test("the first screen has the measured patch of why --build, until the next recording", async () => {
  const [row] = json("why", "--build", "--kind", "include", "--try", "1").rows;
  assert.ok(reportText().includes('-#include \\"heavy.h'));
  assert.ok(!reportText("--without", "sources").includes("light(3)"));
  const original = read("a.cpp");
  await inBoth(async (page, _, isReport) => {
    const change = page.locator(`${BUILD} .change`).first();
    await shows(page, `${BUILD} .badge`, "measured");
    assertDuration(await change.locator(".gain").innerText(), row.saving_ns);
    await change.locator("summary").press("Enter");
    await shows(page, ".change .removed", '#include "heavy.h"');
    const command = await page.locator(`${BUILD} .next .command code`).innerText();
    if (isReport) {
      const button = page.locator(`${BUILD} .next`).getByText("Download");
      write("faster-build.patch", await downloadedBy(button));
    }
    shell(command);
    assert.equal(read("a.cpp"), original.replace('#include "heavy.h"\n', ""));
    if (!isReport) {
      await page.reload();
      await shows(page, `${BUILD} .badge`, "applied");
      write("a.cpp", original);
    }
  });
  project.record("make -B && ./app");
  await project.view(browser, ["optscope.db"], async (page, open) => {
    await shows(page, `${BUILD} header`, "not measured yet");
    await open("includes");
    await shows(page, ".empty pre", "optscope why --build");
  });
});

test(
  "the first screen has the patch of tune, which a report leaves out if it has a secret",
  SLOW,
  async () => {
    write(
      "wait.c",
      `#include <stdio.h>\n#include <unistd.h>\nint main(void) {
#if !defined(__SSE4_2__) && !defined(__ARM_FEATURE_CRC32)
  usleep(40000);\n#endif\n  puts("42");\n}\n`,
    );
    write(
      "Makefile",
      "CFLAGS = -O3 -DKEY=hunter2\nwait: wait.c\n\tclang-22 $(CFLAGS) wait.c -o wait\n",
    );
    project.optscope("record", "--", "make");
    const said = json("tune", "--", "./wait", "swordfish");
    const kept = said.rows.filter((row) => row.kept);
    await project.view(browser, ["optscope.db"], async (page) => {
      await shows(page, `${RUN} > p`, `${said.speedup.toFixed(2)}x`);
      const gains = await page.locator(`${RUN} .gain b`).allInnerTexts();
      const best = kept.sort((a, b) => b.speedup - a.speedup).slice(0, 3);
      assert.deepEqual(
        gains,
        best.map((row) => `${row.speedup.toFixed(2)}×`),
      );
      assert.ok(said.patch.includes("swordfish"));
      assert.ok(reportText("--with", "commands").includes("=native"));
      assert.doesNotMatch(reportText(), /hunter2|swordfish/);
      project.optscope("export", "recording", "-o", "shared.db");
      assert.doesNotMatch(reportText("-i", "shared.db"), /hunter2|swordfish/);
      shell(await page.locator(`${RUN} .next .apply code`).innerText());
      assert.doesNotMatch(shell("make -B && llvm-nm-22 wait"), /usleep/);
    });
  },
);

test("from the first screen to the pipeline step that bisect found", SLOW, async () => {
  project.record("clang-22 -O2 bisect/main.c bisect/aliasing.c -o failing", "-o", "failing.db");
  const [row] = json("bisect", "-i", "failing.db", "--", "./failing").rows;
  await inBoth(async (page, _, isReport) => {
    await page.locator("[aria-label='Fix the failing test'] a").press("Enter");
    await shows(page, ".toolbar h2", `${row.file}:${row.line} after ${row.pass}`);
    await shows(page, ".culprit-lines", "*(uint32_t *)raw = 0;");
    if (isReport) return shows(page, ".empty pre", "optscope view");
    await shows(page, ".step[aria-current=true]", row.pass);
    await shows(page, ".half.removed", "load i16");
    await press(page, "j");
    await page.getByText("Back to the step").click();
    await shows(page, ".half.removed", "load i16");
    await page.getByText("Trial build").click();
    await shows(page, ".trial .removed", "load i16");
    await assertFitsNarrowWindow(page);
  }, "failing.db");
  assert.doesNotMatch(reportText("-i", "failing.db"), /load i16/);
  assert.doesNotMatch(reportText("-i", "failing.db", "--without", "sources"), /raw = 0/);
});
