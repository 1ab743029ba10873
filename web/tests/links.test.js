// Where links lead: after recording again, from a source line, and in a report.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { after, before, test } from "node:test";
import { launchBrowser, press, shows } from "./browser.js";
import { crawl } from "./crawl.js";
import { Project, SLOW } from "./project.js";

const project = new Project();
const write = (name, text) => writeFileSync(`${project.path}/${name}`, text);
let browser;
before(async () => (browser = await launchBrowser()));
after(async () => {
  await browser?.close();
  project.remove();
});

const placeOf = (page) => page.evaluate(() => location.hash.slice(2));

test("a saved address opens the same thing after recording again, or says that it is gone", async () => {
  const source = (user, body) =>
    `__attribute__((noinline)) static int helper(int x) { ${body} }\n` +
    `int ${user}(int x) { return helper(x); }\n`;
  const rust = (hash) =>
    `void run(void) asm("_ZN3app3run17h${hash.repeat(16)}E"); void run(void) {}\n`;
  write("a.c", source("in_a", "return x + 1;"));
  write("b.c", source("in_b", "return x * 8;") + rust("1"));
  write("c.c", source("in_c", "return x - 1;"));
  project.record("clang-22 -O2 -c a.c b.c c.c");
  const saved = {};
  await project.view(browser, [], async (page, go) => {
    const save = async (name, start, selector, text, mark) => {
      await go(start);
      await page.locator(selector, { hasText: text }).first().click();
      await shows(page, mark);
      saved[name] = await placeOf(page);
    };
    await save("module", "tables?by=module", ".table a", "b.c", ".chip");
    await save("lostModule", "tables?by=module", ".table a", "c.c", ".chip");
    await save("function", saved.module, ".table a", "helper", ".steps");
    await save("lostFunction", saved.lostModule, ".table a", "helper", ".steps");
    await save("rust", saved.module, ".table a", "app::run", ".steps");
    await save(
      "tile",
      "overview?module=b.c",
      ".treemap > .tile",
      "helper",
      ".trail a:nth-child(3)",
    );
    await save("step", saved.function, ".step", "InstCombinePass", ".diff");

    // Scrolling writes to the history too, and must not hold the address up.
    await go("tables?by=pair");
    await shows(page, "[aria-rowindex='2']");
    const atOnce = await page.evaluate(() => {
      const list = document.querySelector(".virtual");
      for (let i = 0; i < 200; i++) list.dispatchEvent(new Event("scroll"));
      document.querySelector("[role=columnheader] button").click();
      return location.hash;
    });
    assert.match(atOnce, /sort=/);
  });

  // Every id changes, and so does the hash in the Rust symbol.
  write(
    "b.c",
    `int first(void) { return 0; }\n${rust("2")}${source("in_b", "if (0) x++; return x * 8;")}`,
  );
  project.record("clang-22 -O2 -c main.c a.c loops.c b.c", "-o", "again.db");
  const { step } = project
    .rows("history", "helper", "--module=b.c", "-i", "again.db")
    .find((row) => row.pass === "InstCombinePass");
  await project.view(browser, ["again.db"], async (page, go) => {
    for (const [address, selector, text] of [
      [saved.module, ".table", "in_b"],
      [saved.function, ".facts a", "b.c"],
      [saved.rust, "h1", "app::run"],
      [saved.tile, ".trail", "b.chelper"],
      [saved.step, ".step[aria-current=true]", `${step}InstCombinePass`],
      [saved.step.replace("InstCombinePass:1", "LICMPass:1"), ".warnings", "LICMPass:1 is gone"],
      [saved.lostModule, ".empty", "no module c.c"],
      [saved.lostFunction, ".problem", "no function helper"],
    ]) {
      await go(address);
      await shows(page, selector, text);
    }
  });
});

const skip =
  !process.env.OPTSCOPE_REQUIRE_ALL_HOSTS && spawnSync("rustc", ["-V"]).status !== 0 && "no rustc";

test("a saved address outlasts a crate's new hash, also in a report", { skip }, async () => {
  write("lib.rs", "#[inline(never)]\npub fn twice(x: u32) -> u32 { x * 2 }\n");
  write("other.rs", "#[inline(never)]\npub fn twice(x: u64) -> u64 { x * 2 }\n");
  const record = (version, files) => {
    const flags = "--crate-name same --crate-type lib -O --emit obj";
    const commands = files.map(
      (file) => `rustc ${flags} -C metadata=${version}${file} -o ${file}.o ${file}`,
    );
    project.record(commands.join(" && "), "-o", `${version}.db`);
  };
  record("v1", ["lib.rs", "other.rs"]);
  record("v2", ["other.rs", "lib.rs"]);
  const moduleOf = (version, id) =>
    project.rows(
      "sql",
      `SELECT module FROM modules WHERE module_id = ${id}`,
      "-i",
      `${version}.db`,
    )[0].module;
  let saved;
  await project.view(browser, ["v1.db"], async (page, go) => {
    await go(`tables?q=${moduleOf("v1", 1)}`);
    saved = await page.locator(".table a", { hasText: "twice" }).getAttribute("href");
  });
  await project.report(browser, ["-i", "v2.db"], async (page, go) => {
    await go(saved.slice(2));
    await shows(page, ".facts a", moduleOf("v2", 2));
    await go(saved.replace(/.*&/, "tables?"));
    await shows(page, ".table", moduleOf("v2", 2));
  });
});

test("a line is followed in the function that it is in, and not in an imported copy", () => {
  write(
    "lib.c",
    `int before(int *a, int n) {
  int s = 0;
  for (int i = 0; i < n; i++)
    s += a[i];
  return s;
}
int variable;
static inline int
inlined(int *a, int n)
{
  int s = 1;
  for (int i = 0; i < n; i++)
    s *= a[i] + variable;
  return s;
}
int after(int *a, int n) {
  int unused;
  return inlined(a, n);
}
`,
  );
  write(
    "app.c",
    "int before(int *, int), after(int *, int);\nint main(int n, char **v) { return before((int *)v, n) + after((int *)v, n); }\n",
  );
  project.record(
    "clang-22 -O2 -g1 -flto=thin -fuse-ld=lld -rdynamic app.c lib.c -o app",
    "-o",
    "lto.db",
  );
  assert.ok(
    project.rows("top", "--by=function", "-i", "lto.db").some((row) => row.linkage === "imported"),
  );
  return project.view(browser, ["lto.db"], async (page, go) => {
    for (const [line, name] of [
      [3, "before"],
      [5, "before"],
      [17, "after"],
    ]) {
      await go(`source?file=lib.c&line=${line}`);
      await shows(page, ".panel h2", `Line ${line}`);
      await shows(page, ".owners a:first-of-type", name);
      await press(page, "Enter");
      await shows(page, ".function h1", name);
      await shows(page, ".facts a", "lib.c");
    }
    await press(page, "/");
    await page.getByRole("combobox", { name: "Search" }).fill("lib.c:7:5"); // as Remarks shows it
    await press(page, "Enter");
    await shows(page, ".panel", "Line 7");
    await shows(page, ".panel", "no remark on this line");
    assert.equal(await page.locator(".owners").count(), 0);
  });
});

test("every link of a report leads somewhere", SLOW, () => {
  write(
    "list.cpp",
    "#include <new>\ntemplate <class T> T *make(void *at) { return new (at) T(); }\nint *one(void *at) { return make<int>(at); }\n",
  );
  write(
    "sum.c",
    "float sum(float *a, int n) {\n  float s = 0;\n  while (n--)\n    s += a[n];\n  return s;\n}\n",
  );
  project.record(
    "clang-22 -O2 -gline-tables-only -c list.cpp sum.c",
    "-o",
    "small.db",
    "--collect",
    "+bytes,frontend",
  );
  return project.report(browser, ["-i", "small.db"], async (page, go) => {
    await go("tables?by=inlinee");
    await shows(page, "[aria-sort]", "Excess"); // which is what `size` ranks them by

    // Each pass, remark name and line has several links of its own, which would make thousands.
    const { opened, broken } = await crawl(page, ["pass", "name", "kind", "line"]);
    assert.deepEqual(broken, []);
    for (const part of [
      "template=",
      "by=header&module=",
      "by=inlinee&module=",
      "remarks?symbol=",
      "overview?module=",
    ])
      assert.ok(
        opened.some((address) => address.includes(part)),
        part,
      );
  });
});
