// The panes of source, IR, assembly and graphs. Expected values are from clang's own output.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { after, before, test } from "node:test";
import { launchBrowser, press, shows } from "./browser.js";
import { Project, SLOW } from "./project.js";

const LIBRARY = `static inline int scale(int x) { return x * 7 ^ x >> 3; }
static inline int mix(int x, int y) { return scale(x) / y + 11; }
`;
const USER = `#include "library.h"
int use(int *out, int x, int y) {
  int mixed = mix(x, y);
  *out = mixed; // 4096
  return x - y;
}
void tick(int);
void spin(int n) {
  do
    tick(n);
  while (--n);
}
`;

/** A function with about twice as many blocks, which jump forward and back. */
function branches(name, count) {
  const lines = Array.from(
    { length: count },
    (_, i) => `l${i}: if (ask(${i})) { if (ask(-${i})) goto l${(i * 7) % count}; }`,
  );
  return `int ask(int);\nvoid ${name}(void) {\n${lines.join("\n")}\n}\n`;
}

const project = new Project();
let browser;
before(async () => {
  writeFileSync(`${project.path}/library.h`, LIBRARY);
  writeFileSync(`${project.path}/use.c`, USER);
  const graphs = branches("few", 8) + branches("some", 55) + branches("many", 250);
  writeFileSync(`${project.path}/graphs.c`, graphs);
  project.record("clang-22 -O2 -c use.c loops.c && clang-22 -O1 -c graphs.c");
  browser = await launchBrowser();
});
after(async () => {
  await browser?.close();
  project.remove();
});

const clang = (...words) =>
  execFileSync("clang-22", [...words, "-o", "-"], { cwd: project.path, encoding: "utf8" });
const bodyOf = (name, ir) => new RegExp(`^define [^\\n]*@${name}\\(.*?^}`, "ms").exec(ir)[0];
const texts = async (page, selector) =>
  (await page.locator(selector).allTextContents()).map((text) => text.trim());
const lastOptimized = (name) => project.rows("ir", name)[0].step;

/** Reading the real clipboard needs a permission that only Chromium can be given. */
async function copied(page, label) {
  await page.evaluate(() => {
    window.navigator.clipboard.writeText = async (text) => (window.copied = text);
  });
  await page.getByRole("button", { name: label, exact: true }).click();
  await shows(page, "button", "Copied");
  return page.evaluate(() => window.copied);
}

test("inlined code counts for the calling line, and the source stays there", () =>
  project.view(browser, [], async (page, go) => {
    await go(`function?symbol=use&step=${lastOptimized("use")}&mode=whole`);
    await shows(page, ".source-pane [data-line='3'] .bytes", /^5$/);
    await page.locator(".half:last-child", { hasText: "ashr" }).click();
    await shows(page, ".source-pane .line.marked", "mix(x, y)");
    await shows(page, ".source-pane header", "Line 3 has 5 instructions");
    const operations = (await texts(page, ".half.marked:last-child .t-keyword")).sort();
    assert.deepEqual(operations, ["add", "ashr", "mul", "sdiv", "xor"]);
    await shows(page, ".step mark", /^5$/);

    await shows(page, ".inlined-calls", "use.c:3 › library.h:2 › library.h:1");
    await page.getByRole("button", { name: "library.h:1" }).click();
    await shows(page, ".source-pane .line.marked", "x * 7");
    assert.equal(await page.locator(".half.marked:last-child").count(), 3);
  }));

test("a library's file is not taken for the user's file of the same name", () => {
  // No remark points into the library's, so the recording does not have it.
  mkdirSync(`${project.path}/vendor`);
  mkdirSync(`${project.path}/app`);
  writeFileSync(`${project.path}/vendor/mod.c`, "\nvalue = value / 7;\n");
  const code =
    'int part(int value) {\n  value ^= 9;\n#include "../vendor/mod.c"\n  return value;\n}\n';
  writeFileSync(`${project.path}/app/mod.c`, code);
  project.record("clang-22 -O2 -c app/mod.c", "-o", "same.db");
  return project.view(browser, ["same.db"], async (page, go) => {
    await go("function?symbol=part&step=0&file=app/mod.c&line=2");
    await shows(page, ".half.marked", "xor");
    await shows(page, ".half:not(.marked)", "sdiv");
  });
});

test("where a stage begins, only what changed is marked", SLOW, async () => {
  const changedLines = async (page, go, { step, pass }) => {
    await go(`function?symbol=dot&step=${step}`);
    await shows(page, ".texts:not(.stale) :is(.headings, .empty)", pass);
    return page.locator(".half:is(.added, .removed):not(.wrapped)").count();
  };
  const steps = project.rows("history", "dot");
  await project.view(browser, [], async (page, go) => {
    const first = steps.find((row) => row.stage === "codegen");
    const [{ text }] = project.rows("ir", "dot", "--step", String(first.step), "--diff");
    assert.equal(await changedLines(page, go, first), text.match(/^[-+]/gm).length);

    // No instruction of IR is one of MIR, so these are lined up by their blocks.
    assert.equal(
      await changedLines(
        page,
        go,
        steps.find((row) => row.form === "mir"),
      ),
      0,
    );
    const rows = await texts(page, ".strip");
    const pairs = rows.flatMap((row) => [/^(\d+):.*%ir-block\.(\d+)/.exec(row)].filter(Boolean));
    assert.ok(pairs.length > 0);
    for (const [, label, origin] of pairs) assert.equal(label, origin);
  });

  const link = "clang-22 -O2 -flto=thin -fuse-ld=lld -shared -fPIC loops.c -o a.so";
  project.record(link, "-o", "link.db");
  const linked = project.rows("history", "dot", "-i", "link.db").find((row) => !row.run);
  assert.equal(linked.pass, "(link)");
  await project.view(browser, ["link.db"], async (page, go) => {
    assert.ok((await changedLines(page, go, linked)) <= 2, "at most the line `define` differs");
    await shows(page, ".no-source", "-gline-tables-only");
  });
});

test("long lines are wrapped between words, and lose nothing", () =>
  project.view(browser, [], async (page, go) => {
    await page.setViewportSize({ width: 700, height: 1400 });
    await go("function?symbol=use&step=0");
    await shows(page, ".half.wrapped");
    const parts = await page.locator(".half code").allTextContents();
    const [{ text }] = project.rows("ir", "use", "--step", "0");
    const words = (all) => all.split(/\s+/).filter(Boolean);
    assert.deepEqual(parts.flatMap(words), words(text));
    await shows(page, ".source-pane header a");
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 700);
  }));

test("assembly has source marks, and can be searched and copied", () =>
  project.view(browser, [], async (page, go) => {
    await go("function?symbol=use&mode=assembly");
    await page.locator("[aria-label=Assembly] .half", { hasText: "idivl" }).click();
    await shows(page, ".source-pane .line.marked", "mix(x, y)");
    await shows(page, ".half.marked", "sarl");
    await page.locator(".source-pane [data-line='5']").click();
    await shows(page, ".half.marked", "retq");
    assert.equal(await page.locator(".half.marked", { hasText: /idivl|sarl/ }).count(), 0);

    const emitted = /^use:.*?(?=^\.Lfunc_end)/ms.exec(clang("-O2", "-S", "use.c"))[0];
    const code = (text) => text.replace(/\s*#.*/g, "");
    assert.equal(code(await copied(page, "Copy")), code(emitted));

    // A match far below what is on the screen.
    await go("function?symbol=many&mode=assembly");
    await shows(page, "[aria-label=Assembly]", "many:");
    await press(page, "f");
    await page.keyboard.type("$-24");
    const matches = /^many:.*/ms.exec(clang("-O1", "-S", "graphs.c"))[0].match(/\$-24\d*,/g);
    await shows(page, ".strip.current", matches[0]);
    await press(page, "Enter");
    await shows(page, ".strip.current", matches[1]);
    await press(page, "Shift+Enter", "Shift+Enter");
    await shows(page, ".strip.current", matches.at(-1));
    await shows(page, ".strip.current .found", "$-24");
    await page.keyboard.type("x");
    await page.locator(".field[aria-invalid=true]").waitFor();
  }));

/** Each edge's ends, as the names of the blocks that they touch, and what is wrong with it. */
function measureEdges() {
  const drawing = document.querySelector(".graph svg").getBoundingClientRect();
  const boxes = [...document.querySelectorAll(".graph .block")].map((block) => ({
    name: block.querySelector("b").textContent.slice(0, -1),
    box: block.getBoundingClientRect(),
  }));
  return [...document.querySelectorAll(".graph .edge")].map((edge) => {
    const blockAt = (length, slack) => {
      const point = edge.getPointAtLength(length);
      const [x, y] = [point.x + drawing.left, point.y + drawing.top];
      const holds = ({ left, right, top, bottom }) =>
        x > left - slack && x < right + slack && y > top - slack && y < bottom + slack;
      return boxes.find(({ box }) => holds(box))?.name;
    };
    const { x, y, width, height } = edge.getBBox();
    const length = edge.getTotalLength();
    return {
      ends: `${blockAt(0, 2)} ${blockAt(length, 2)}`,
      isCut: x < 0 || y < 0 || x + width > drawing.width || y + height > drawing.height,
      isHidden: blockAt(length / 2, 0) !== undefined,
      length,
    };
  });
}

test("a graph of any size has every edge, whole and from block to block", SLOW, () =>
  project.view(browser, [], async (page, go) => {
    const ir =
      clang("-O2", "-S", "-emit-llvm", "use.c") + clang("-O1", "-S", "-emit-llvm", "graphs.c");
    for (const name of ["spin", "few", "some", "many"]) {
      const blocks = bodyOf(name, ir).split("\n\n");
      const expected = blocks.flatMap((block) =>
        [...new Set(block.match(/(?<=label %)\d+/g))].map(
          (target) => `${/^\d+/.exec(block) ?? "entry"} ${target}`,
        ),
      );
      await go(`function?symbol=${name}&step=${lastOptimized(name)}&mode=graph`);
      await shows(page, "h1", name);
      await page.waitForFunction(
        (count) => document.querySelectorAll(".texts:not(.stale) .block").length === count,
        blocks.length,
      );
      const edges = await page.evaluate(measureEdges);
      assert.deepEqual(edges.map(({ ends }) => ends).sort(), expected.sort());
      assert.deepEqual(
        edges.filter(({ isCut }) => isCut),
        [],
      );
      const loops = edges.filter(({ ends }) => /^(\d+) \1$/.test(ends));
      assert.ok(name !== "spin" || loops.length === 1);
      for (const loop of loops) assert.ok(!loop.isHidden && loop.length > 40, loop.ends);
    }
  }),
);

test("Find takes digits as text, and a colon for a line", () =>
  project.view(browser, [], async (page, go) => {
    await go("source?file=use.c");
    await shows(page, ".panel", "Select a line");
    for (const [typed, line] of [
      ["4096", "*out = mixed"],
      [":8", "void spin"],
    ]) {
      await page.getByRole("textbox", { name: "Find" }).fill(typed);
      await press(page, "Enter");
      await shows(page, ".line.selected", line);
    }
  }));

test("an empty pane says why, and what to do", () =>
  project.view(browser, [], async (page, go) => {
    await go("function?symbol=use&file=use.c&line=1");
    await shows(page, ".source-pane header", "Line 1 has no instructions here");
    await press(page, "]");
    await shows(page, ".source-pane header", /Line \d has \d+ instruction/);
    await go("function?symbol=mix&mode=graph");
    await shows(page, ".graph .block");
    await press(page, "End");
    await shows(page, ".state", "deleted the function");
    await press(page, "a");
    await shows(page, ".state", "inlined or deleted");
  }));

test("the patch that is copied applies where the page says", async () => {
  mkdirSync(`${project.path}/build`);
  project.optscope(
    ...["record", "--root", "build", "-o", "outside.db", "--"],
    ...["sh", "-c", "cd build && clang-22 -O2 -c ../loops.c"],
  );
  await project.view(browser, ["outside.db"], async (page, go) => {
    await go("source?file=../loops.c&line=3");
    await shows(page, ".advice.verified .patch");
    const folder = await page.locator(".patch .word").last().textContent();
    const input = await copied(page, "Copy the patch");
    assert.match(
      execFileSync("patch", ["-p1", "--dry-run", "-d", folder], { input }).toString(),
      /loops\.c/,
    );
  });
});
