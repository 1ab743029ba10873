// The browser's part of bench/viewer.py. It prints seconds as JSON, with the browser already open.
//
//   timing.js overview PROGRAM RECORDING ROUNDS     from the command to a drawn overview
//   timing.js lines PROGRAM RECORDING FROM FILE LINE...  each in a new page, which starts at the
//                                                   view FROM, or if that is empty, at the line
//   timing.js scroll PROGRAM RECORDING              frames while all functions scroll by
//   timing.js report FILE PLACE SELECTOR ROUNDS
import { launchBrowser, startViewer } from "./browser.js";

const browser = await launchBrowser();

/** Until the frame after `selector` has appeared. `prepare` gives the address. */
async function timed(prepare, selector, from) {
  const page = await browser.newPage({ viewport: { width: 1400, height: 900 } });
  await page.goto(from ?? "about:blank", { waitUntil: from ? "networkidle" : "load" });
  const start = performance.now();
  await page.goto(await prepare(), { waitUntil: "commit" });
  await page.waitForFunction((wanted) => document.querySelector(wanted), selector);
  await page.evaluate(() => new Promise(window.requestAnimationFrame));
  const seconds = (performance.now() - start) / 1000;
  await page.close();
  return seconds;
}

async function each(items, work) {
  const results = [];
  for (const item of items) results.push(await work(item));
  return results;
}

const DRAWN = ".overview:has(.tile):has(.timeline canvas):has(.ranking + .ranking .bars a)";

async function frames(page) {
  await page.locator("[aria-rowindex='2'] a").first().waitFor({ timeout: 120000 });
  return page.evaluate(async () => {
    const list = document.querySelector(".table .virtual");
    const seconds = [];
    for (let frame = 0; frame < 300; frame++) {
      const start = performance.now();
      list.scrollTop += frame % 30 ? 20 : list.scrollHeight / 11;
      await new Promise(window.requestAnimationFrame);
      seconds.push((performance.now() - start) / 1000);
    }
    return seconds;
  });
}

const measures = {
  overview: (program, recording, rounds) =>
    each(Array(Number(rounds)).keys(), async () => {
      let viewer;
      const start = async () => (viewer = await startViewer(program, ["--no-open", recording]));
      const seconds = await timed(async () => (await start()).address, DRAWN);
      await viewer.stop();
      return seconds;
    }),
  async lines(program, recording, from, file, ...lines) {
    const { address, stop } = await startViewer(program, ["--no-open", recording]);
    const open = (line) =>
      timed(
        () => `${address}#/source?file=${file}&line=${line}`,
        ".line.selected",
        from ? `${address}#/${from}` : undefined,
      );
    return each(lines, open).finally(stop);
  },
  async scroll(program, recording) {
    const { address, stop } = await startViewer(program, ["--no-open", recording]);
    const page = await browser.newPage({ viewport: { width: 1400, height: 900 } });
    await page.goto(`${address}#/tables`);
    return frames(page).finally(stop);
  },
  report: (file, place, selector, rounds) =>
    each(Array(Number(rounds)).keys(), () =>
      timed(() => `file://${file}#/${place}`, selector || DRAWN),
    ),
};

const [name, ...words] = process.argv.slice(2);
console.log(JSON.stringify(await measures[name](...words)));
await browser.close();
