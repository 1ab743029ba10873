// Sorting, filtering and links, live and in a report. Expected rows are worked out here from the
// command line's unsorted JSON, or by hand.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { after, before, test } from "node:test";
import { launchBrowser, press, shows } from "./browser.js";
import { Project } from "./project.js";

const project = new Project();
const write = (name, text) => writeFileSync(`${project.path}/${name}`, text);
const numbers = (count) => Array.from({ length: count }, (_, n) => n);

const loop = (name) => `float ${name}(float *a, int n) {
  float s = 0;
  for (int i = 0; i < n; i++)
    s += a[i];
  return s;
}
`;

// The label gives `drop` a symbol of Rust's, so that the test needs no rustc.
const NAMES = `template <class T> struct Box { T v; T get() { return v; } };
template <class T> struct Bin { T v; T get() { return v; } };
template <class T> bool operator<(Box<T> a, Box<T> b) { return a.v < b.v; }
int outer(int x) { return [](int y) { return y + 1; }(x); }
void drop() asm("_ZN58_$LT$app..Pool$LT$T$GT$$u20$as$u20$core..ops..Drop$GT$4drop17h0123456789abcdefE");
void drop() {}
int use() { return Box<int>{}.get() + Box<char>{}.get() + Bin<int>{}.get() + (Box<int>{} < Box<int>{}); }
`.replace("_ZN58", `_ZN${"_$LT$app..Pool$LT$T$GT$$u20$as$u20$core..ops..Drop$GT$".length}`);

let browser;
before(async () => {
  write(
    "many.c",
    numbers(330)
      .map((n) => `int f${n}(int x) { return x + ${n}; }\n`)
      .join(""),
  );
  // Its loops are on the lines 3, 9 and 17.
  write("img.c", `${loop("blur")}${loop("scale")}\n\n${loop("rotate")}`);
  write("names.cpp", NAMES);
  project.record("clang-22 -O2 -c many.c img.c && clang-22 -c names.cpp");
  browser = await launchBrowser();
});
after(async () => {
  await browser?.close();
  project.remove();
});

function liveAndInReport(title, work) {
  test(`${title}, live`, () => project.view(browser, [], work));
  test(`${title}, in a report`, () => project.report(browser, [], work));
}

/** Waits until the table's first rows have these texts in the column with that heading. */
async function showsColumn(page, heading, texts) {
  const read = ([wanted, count]) => {
    const table = document.querySelector(".table[aria-busy=false]");
    const headings = [...(table?.querySelectorAll("[role=columnheader]") ?? [])];
    const column = headings.findIndex((each) => each.textContent === wanted);
    const rows = [...(table?.querySelectorAll("[aria-rowindex]") ?? [])].slice(0, count);
    return JSON.stringify(rows.map((row) => row.children[column]?.textContent));
  };
  const expected = JSON.stringify(texts);
  const argument = [heading, texts.length];
  const isShown = `(${read})(${JSON.stringify(argument)}) === ${JSON.stringify(expected)}`;
  for (const end = Date.now() + 30000; Date.now() < end && !(await page.evaluate(isShown));)
    await page.waitForTimeout(50);
  assert.equal(await page.evaluate(read, argument), expected);
}

const sortBy = (page, name) => page.locator(".head").getByText(name, { exact: true }).click();
const filterBy = (page, text) => page.getByLabel("Filter (f)").fill(text);
const grouped = (number) => number.toLocaleString("en-US");
const showsCount = (page, count, noun = "row") =>
  shows(page, "footer", new RegExp(`(^| of )${grouped(count)} ${noun}s? with`));

let knownPairs;
const allPairs = () => (knownPairs ??= project.rows("top"));

function firstBy(key, sign) {
  const of = (row) => (typeof row[key] === "string" ? row[key].toLowerCase() : row[key]);
  return [...allPairs()]
    .sort((a, b) => (of(a) < of(b) ? -sign : of(a) > of(b) ? sign : 0))
    .slice(0, 20);
}

liveAndInReport("all pairs are sorted and filtered", async (page, go) => {
  const pairs = allPairs();
  assert.ok(pairs.length > 25000, `only ${pairs.length} pairs`);
  const showsPasses = (rows) =>
    showsColumn(
      page,
      "Pass",
      rows.map((row) => row.pass),
    );
  await go("tables?by=pair");
  await shows(page, "footer", `of ${grouped(pairs.length)} rows`);
  for (const [heading, key, sign] of [
    ["CPU time", "self_ns", 1],
    ["Runs", "runs", -1],
    ["Pass", "pass", 1],
    ["Pass", "pass", -1],
    ["Module", "module", 1],
  ]) {
    await sortBy(page, heading);
    await showsPasses(firstBy(key, sign));
  }
  await go("tables?by=pair");
  for (const text of ["f329", "IMG.c", "gvnpass"]) {
    const has = (cell) => cell.toLowerCase().includes(text.toLowerCase());
    const rows = pairs.filter((row) => [row.function, row.module, row.pass].some(has));
    await filterBy(page, text);
    await showsCount(page, rows.length);
    await showsPasses(rows.slice(0, 20));
  }
  await go("tables?by=pair&module=names.cpp&sort=short_name");
  await showsColumn(page, "Function", ["use"]);
  await filterBy(page, "Box<…>::get");
  await showsCount(page, pairs.filter((row) => /^Box<\w+>::get/.test(row.function)).length);
});

liveAndInReport("names are short, and are filtered and linked as shown", async (page, go) => {
  await go("tables?sort=short_name&up=1");
  await filterBy(page, "names.cpp");
  await showsColumn(page, "Function", [
    "<Pool<…> as Drop>::drop",
    "Bin<…>::get",
    "Box<…>::get",
    "Box<…>::get",
    "operator< <…>",
    "outer",
    "outer::$_0::operator()",
    "use",
  ]);
  await showsCount(page, 8, "function");
  await filterBy(page, "Pool<…> as Drop");
  await showsCount(page, 1, "function");
  await filterBy(page, "no such thing");
  await page.getByRole("link", { name: "Show all rows" }).click();
  await shows(page, "footer", "341 functions");

  await go("tables?by=template");
  await page.getByRole("link", { name: "Box<>::get" }).click();
  await shows(page, "footer", /^2 functions/);
  await showsColumn(page, "Function", ["Box<…>::get", "Box<…>::get"]);
});

liveAndInReport("places sort by line, and Enter opens a row after a click", async (page, go) => {
  await go("remarks");
  await page.getByRole("link", { name: /^CantReorderFPOps/ }).click();
  await sortBy(page, "Place");
  await showsColumn(page, "Place", ["img.c:4:7", "img.c:10:7", "img.c:18:7"]);
  await press(page, "j", "j", "Enter");
  await shows(page, "h2", "Line 10");

  await go("remarks");
  const remarks = project.rows("remarks");
  for (const place of ["img.c:17", "img.c:17:3"]) {
    await filterBy(page, place);
    await shows(page, "footer", place);
    await showsCount(page, remarks.filter((row) => row.location?.includes(place)).length);
  }
});

liveAndInReport("one module's tables and the quickest function are there", async (page, go) => {
  const column = (by, key) =>
    project.rows("top", `--by=${by}`, "--module=names.cpp").map((row) => row[key]);
  await go("tables?by=pass&module=names.cpp");
  await showsColumn(page, "Pass", column("pass", "pass").slice(0, 10));
  await go("tables?by=template&module=names.cpp");
  await showsColumn(page, "Copies", column("template", "copies").map(String));

  const quickest = project
    .rows("top", "--by=function", "--module=many.c")
    .findLast((row) => row.symbol);
  const passes = allPairs().filter((row) => row.symbol === quickest.symbol);
  await go("tables?module=many.c");
  await shows(page, "footer", "330 functions");
  await press(page, "End");
  await shows(page, "[aria-selected=true]", quickest.symbol);
  await press(page, "Enter");
  await shows(page, ".pass-times .bars a:first-child", passes[0].pass);
  assert.equal(await page.locator(".pass-times .bars a").count(), passes.length);

  await go(`overview?module=many.c&symbol=${quickest.symbol}`);
  await shows(page, `.treemap > .tile:first-child[title^='${passes[0].pass}']`);
});

test("a narrow window scrolls a table, and cuts no column", () =>
  project.view(browser, [], async (page, go) => {
    await page.setViewportSize({ width: 600, height: 700 });
    await go("tables?by=module");
    const last = page.locator("[aria-rowindex='2'] [role=cell]").last();
    await last.waitFor();
    await page.locator(".table-frame").evaluate((frame) => frame.scrollTo(5000, 0));
    const { x, width } = await last.boundingBox();
    assert.ok(x > 0 && x + width <= 600, `${x} ${width}`);
  }));

test("imported times are called wall times, and an empty table says why", () => {
  project.record(
    "clang-22 -O2 -ftime-trace -ftime-trace-granularity=0 -c img.c",
    "-o",
    "unused.db",
  );
  project.optscope("import", "img.json", "-o", "imported.db");
  return project.view(browser, ["imported.db"], async (page, go) => {
    await go("tables?by=pass");
    await shows(page, "[role=columnheader]", "Wall time");
    await go("tables?by=header");
    await shows(page, ".empty", "half a millisecond");
    await go("source?file=nothing.c");
    await shows(page, ".problem", /^[a-z]/);
  });
});

// ---- Compare

const compared = (restrict, extra) =>
  `struct v { int *p; int n; };
void fill(struct v *${restrict} v) {
  for (int i = 0; i < v->n; i++)
    v->p[i] += i;
}
${numbers(320)
  .map((n) => `int g${n}(int x) { return x${extra}; }\n`)
  .join("")}`;

test("all changes are filtered as shown, and sorted within their unit", () => {
  write("fill.c", compared("restrict", ""));
  project.record("clang-22 -O2 -c fill.c", "-o", "old.db");
  write("fill.c", compared("", " / 7 + x % 1000 + x / 13"));
  project.record("clang-22 -O2 -c fill.c", "-o", "new.db");
  const changes = project.rows("diff", "old.db", "new.db");
  assert.ok(changes.length > 320);
  return project.view(browser, ["old.db", "new.db"], async (page) => {
    await filterBy(page, "lost: vectorized");
    await showsColumn(page, "Place", ["fill.c:3"]);
    await showsCount(page, 1);
    const { function: last } = changes.findLast((row) => /^g\d{3}$/.test(row.function));
    await filterBy(page, last);
    await showsCount(page, changes.filter((row) => row.function === last).length);
    await page.locator("[aria-rowindex='2']").click();
    const address = page.url().replace(/q=\w+&/, "");
    assert.match(address, new RegExp(`change=\\w+%20${last}%20`));
    await page.goto(address);
    await shows(page, ".detail h2", last);

    // Whether a change in time is beyond the noise differs from run to run, but never comes first.
    await sortBy(page, "By");
    const sizes = changes.filter((row) => row.unit === "bytes").map((row) => row.by);
    const largest = sizes.sort((a, b) => b - a).slice(0, 3);
    await showsColumn(
      page,
      "By",
      largest.map((by) => `+${grouped(by)} B`),
    );
    const units = project
      .rows("diff", "old.db", "new.db", "--sort=by")
      .map((row) => row.unit ?? "~");
    assert.deepEqual(units, [...units].sort());
  });
});

test("a comparison says what it could not compare", async () => {
  project.record("clang-22 -O2 -S -emit-llvm loops.c", "-o", "loops.db", "--collect", "time");
  await project.view(browser, ["loops.db", "loops.db"], (page) =>
    shows(page, ".empty", "No changes in times"),
  );
  project.record("clang-22 -O2 -S -emit-llvm main.c", "-o", "main.db", "--collect", "time");
  await project.view(browser, ["loops.db", "main.db"], (page) =>
    shows(page, ".empty", "Nothing could be compared"),
  );
});
