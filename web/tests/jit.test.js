// The pipeline of a Julia function, nearly all of whose code is inlined from Base.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { existsSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { test } from "node:test";
import { launchBrowser, press, shows } from "./browser.js";
import { program, Project } from "./project.js";

function hasJulia() {
  const words = ["--startup-file=no", "-e", "print(Base.libllvm_version.major)"];
  const major = spawnSync("julia", words, { encoding: "utf8" }).stdout;
  return existsSync(`${dirname(program)}/../lib/optscope/optscope-llvm-${major}.so`);
}

const skip =
  !process.env.OPTSCOPE_REQUIRE_ALL_HOSTS && !hasJulia() && "Julia or its adapter is missing";

test("a Julia line has its instructions, down to machine code", { skip }, async (t) => {
  const project = new Project();
  const browser = await launchBrowser();
  t.after(async () => {
    await browser.close();
    project.remove();
  });
  const script = `function blend(x, y)
  z = x * y
  z + 1.5
end
function total(a, s)
  @simd for i in eachindex(a)
    @inbounds s += a[i]
  end
  s
end
pair(x) = Base.llvmcall("ret i64 %0", Int, Tuple{Int}, x) + Base.llvmcall("ret i64 1", Int, Tuple{Int}, x)
blend(1.0, 2.0), total([1.0], 0.0), pair(1)
`;
  writeFileSync(`${project.path}/a.jl`, script);
  project.record("julia --startup-file=no a.jl", "--collect", "+ir", "--ir-filter", "blend");
  await project.view(browser, [], async (page, go) => {
    await shows(page, ".treemap");
    await press(page, "/");
    await page.getByRole("combobox", { name: "Search" }).fill("Main.blend");
    await press(page, "Enter");
    await page.locator(".source-pane [data-line='2']").click();
    await shows(page, ".half.marked", "fmul");
    assert.equal(await page.locator(".half.marked", { hasText: "fadd" }).count(), 0);
    await press(page, "a");
    await shows(page, "[aria-label=Assembly] .half.marked", /MUL/);
    assert.doesNotMatch(await page.locator(".texts").textContent(), /\+ir/);

    // A vectorized loop is shown as that, and each of `llvmcall`'s helpers has a link.
    await go("source?file=a.jl&line=6");
    await shows(page, "[data-line='6']", "vectorized loop");
    await go("tables?q=pair");
    await shows(page, "footer", "with “pair”");
    const links = await page
      .locator("[role=cell]:first-child a")
      .evaluateAll((all) => all.map((link) => link.href));
    assert.ok(links.length >= 4);
    assert.equal(new Set(links).size, links.length);
  });
});
