// The page in a browser, on real recordings. Expected values are the command line's.
import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { after, before, test } from "node:test";
import { launchBrowser, press, shows, travel } from "./browser.js";
import { Project, SLOW } from "./project.js";

const project = new Project();
let browser;
before(async () => {
  // A trace has only what takes half a millisecond.
  const heavy = "template <int N> struct Deep : Deep<N - 1> {}; template <> struct Deep<0> {};";
  writeFileSync(`${project.path}/deep.cpp`, `${heavy} Deep<300> deep;`);
  const build = "clang-22 -O2 -gline-tables-only -c loops.c main.c mixed.c deep.cpp";
  project.record(build, "--collect", "+bytes,frontend");
  browser = await launchBrowser();
});
after(async () => {
  await browser?.close();
  project.remove();
});

test("from the overview to the slowest function, and to a pass's diff", () => {
  // Whichever of them is the slower this time, InstCombine changes it.
  const loop = (name) =>
    `void ${name}(int *a, int n) {\n  for (int i = 0; i < n; i++)\n    a[i] *= 8;\n}\n`;
  writeFileSync(`${project.path}/two.c`, loop("one") + loop("other"));
  project.record("clang-22 -O2 -c two.c", "-o", "two.db");
  return project.view(browser, ["two.db"], async (page) => {
    const slowest = project.rows("top", "--by=function", "-i", "two.db").find((row) => row.symbol);
    const subject = [slowest.symbol, "-i", "two.db"];
    const steps = project.rows("history", ...subject);
    await page.locator("[aria-label='Slowest functions'] a[href*=symbol]").first().click();
    await shows(page, ".steps h2", `${steps.length} changes`);

    const { step, pass } = steps.find((row) => row.pass === "InstCombinePass");
    await page.locator(".step", { hasText: pass }).first().click();
    const showsDiff = () => shows(page, ".diff .headings", `After ${pass} (IR)`);
    await showsDiff();
    const [{ text }] = project.rows("ir", ...subject, "--step", String(step));
    await shows(page, ".half.added");
    for (const part of await page.locator(".half.added code").allTextContents())
      assert.ok(text.includes(part), part);

    await press(page, "j");
    await shows(page, ".diff .headings", `After ${steps[step].pass}`);
    await press(page, "k");
    await showsDiff();
    await page.reload();
    await showsDiff();
    await press(page, "End");
    await shows(page, ".diff .headings", "(MIR)");
    await travel(page, -1);
    await shows(page, ".treemap .tile", slowest.symbol);
    await travel(page, 1);
    await shows(page, ".diff .headings", "(MIR)");
  });
});

test("from a missed loop to its verified advice", () =>
  project.view(browser, [], async (page) => {
    await page.getByRole("link", { name: "All remarks" }).click();
    await page
      .getByRole("link", { name: /\bloops\.c:3\b/ })
      .first()
      .click();
    const showsAdvice = () => shows(page, ".advice.verified", "declare im restrict");
    await showsAdvice();
    await shows(page, ".patch .added", "*restrict im");
    if (!(await page.locator("details[open] .experiment").count()))
      await page.getByText(/^\d+ experiments$/).click();
    await shows(page, ".experiment", "✓");
    await shows(page, ".line.selected .at", "for");
    await shows(page, ".line[data-line='4'] .bytes", /\d+ B/);
    await page.reload();
    await showsAdvice();
    await page.locator(".exhibit[href$='line=4']").first().click();
    await shows(page, ".line.selected", "im->px[i] += k");
    await travel(page, -1);
    await showsAdvice();
  }));

test("a source line marks its instructions at every step, and the reverse", SLOW, () =>
  project.view(browser, [], async (page, go) => {
    await go("function?symbol=dot&step=0");
    await page.locator(".half", { hasText: "icmp slt" }).first().click();
    await shows(page, ".source-pane .line.marked", "i < n");
    await page.locator(".source-pane [data-line='9']").click();
    await shows(page, ".half.marked", "getelementptr");
    await press(page, "End");
    await shows(page, ".half.marked", "MULSS");
    await page.locator(".source-pane [data-line='8']").click();
    await shows(page, ".half.marked", "JCC");
    assert.equal(await page.locator(".half.marked", { hasText: "MULSS" }).count(), 0);
    await press(page, "Home", "g");
    await shows(page, ".graph .block");
    const [{ blocks_before: blocks }] = project.rows("top", "--by=function", "--function=dot");
    assert.equal(await page.locator(".graph .block").count(), blocks);
    await press(page, "a");
    await shows(page, "[aria-label=Assembly]", "xorps");
  }),
);

test("a name is shortened to the function's own, whatever its return type", () => {
  const code = "template <class T> auto twice(T x) -> decltype(x + x) { return x + x; }";
  writeFileSync(`${project.path}/auto.cpp`, `${code} int use(int x) { return twice(x); }`);
  project.record("clang-22 -c auto.cpp", "-o", "auto.db");
  return project.view(browser, ["auto.db"], (page) => shows(page, ".bars a", /^twice<…>/));
});

test("the treemap zooms, tables sort, and search and themes work by keyboard", () =>
  project.view(browser, [], async (page) => {
    await shows(page, "[aria-label='Slowest instantiations'] .bars a");
    await page.locator(".treemap > .tile[title^='loops.c']").click();
    await page.locator(".treemap > .tile[title^=grow]").click();
    await shows(page, ".treemap > .tile[title^=InstCombinePass]");

    await press(page, "2");
    await page.getByRole("button", { name: "Bytes" }).click();
    const sizes = project.rows("size", "--by", "function");
    await shows(page, "[aria-rowindex='2']", sizes[0].function.split("(")[0]);
    await page.getByRole("link", { name: "Template sets" }).click();
    await shows(page, "[aria-rowindex='2']", project.rows("top", "--by=template-set")[0].template);

    for (const [typed, title] of [
      ["bright", "brighten"],
      ["loops.c:13", "loops.c:13"],
      ["GVNPass", "Passes on functions"],
    ]) {
      await press(page, "/");
      await page.getByRole("combobox", { name: "Search" }).fill(typed);
      await press(page, "Enter");
      await page.waitForFunction((start) => document.title.startsWith(start), title);
    }
    await press(page, "t");
    await page.reload();
    await page.locator("html[data-theme=dark]").waitFor();
  }));

test("a comparison leads to both sides' source and IR", () => {
  const loop = (qualifier) =>
    `struct v { int *p; int n; };\nvoid fill(struct v *${qualifier}v) {\n` +
    "  for (int i = 0; i < v->n; i++)\n    v->p[i] += i;\n}\n";
  for (const [name, text] of [
    ["old.db", loop("restrict ")],
    ["new.db", `// shifted\n${loop("")}`],
  ]) {
    writeFileSync(`${project.path}/fill.c`, text);
    project.record("clang-22 -O2 -c fill.c", "-o", name);
  }
  return project.view(browser, ["old.db", "new.db"], async (page) => {
    await shows(page, "[aria-rowindex='2']", /lost: vectorized.*fill\.c:4/);
    await shows(page, ".half.removed .word-change", "restrict");
    await press(page, "s");
    await shows(page, "[aria-label=Moments]", "Where they part");
    await page.getByRole("link", { name: "After the optimizer" }).click();
    await shows(page, ".diff .headings", "New, after the optimizer");
    await shows(page, ".half.removed", "noalias");
  });
});

test("what was not recorded comes with the way to record it", () => {
  project.record("clang-22 -O2 -c loops.c", "-o", "bare.db", "--collect", "time");
  return project.view(browser, ["bare.db"], async (page, go) => {
    for (const [place, advice] of [
      ["remarks", "--collect +remarks"],
      ["tables?by=header", "--collect +frontend"],
      ["tables?by=inlinee", "--collect +bytes"],
      ["tables?by=hot", "optscope profile"],
      ["compare", "optscope view optscope.db.old"],
      ["function?symbol=dot", "inputs"],
    ]) {
      await go(place);
      await shows(page, ".state", advice);
    }
  });
});

test("the report opens from disk, with overview, tables and annotated source", () =>
  project.report(browser, [], async (page, go) => {
    await shows(page, ".treemap .tile[title^='loops.c']");
    await shows(page, "[aria-label='Slowest instantiations'] .bars a");
    await go("tables?by=pass");
    await shows(page, "[aria-rowindex='2']", project.rows("top", "--by", "pass")[0].pass);
    await go("source?file=loops.c&line=8");
    await shows(page, ".line.selected", "for (int i = 0; i < n; i++)");
    await shows(page, ".panel", "floating-point");
    await page.locator(".owners a").click();
    await shows(page, ".state", "needs a replay");
  }));

test("markup, quotes and bytes that are not UTF-8 stay text", async () => {
  const markup = `</script><img src=x onerror=alert(1)>"'&amp;`;
  const quoted = JSON.stringify(markup);
  const code = readFileSync(`${project.path}/loops.c`, "latin1")
    .replace("float s = 0;", `float s = 0; /* ${markup} \xff <!-- */`)
    .replace("float dot(", `float dot(const float *, const float *, int) asm(${quoted}); $&`);
  writeFileSync(`${project.path}/odd.c`, code, "latin1");
  // The slash of the markup makes a folder.
  const path = `"$(printf %s '${markup.replace("'", "'\\''")}'; printf '\\377%%41#?.c')"`;
  const build = `mkdir '<' && cp odd.c ${path} && clang-22 -O2 -c ${path} -o odd.o`;
  project.record(build, "-o", "odd.db");
  const walk = async (page) => {
    await shows(page, "[aria-label='Slowest functions']", markup);
    await page.getByRole("link", { name: "Source", exact: true }).click();
    await page.locator(".table a", { hasText: `${markup}ÿ%41#?.c` }).click();
    await shows(page, ".line[data-line='7']", `/* ${markup} ÿ <!-- */`);
    await page.locator(".line[data-line='8']").click();
    await page.locator(".owners a").click();
    await shows(page, "h1", markup);
    await shows(page, ".pass-times .bars a");
    assert.equal(await page.locator("img").count(), 0);
  };
  await project.view(browser, ["odd.db"], walk);
  await project.report(browser, ["-i", "odd.db"], walk);
});
