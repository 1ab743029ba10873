// Follows the links of a page, and those of each page that they lead to.

/**
 * Gives the addresses that were opened, and those that showed an error. Of addresses that differ
 * only in the values of the parameters `alike`, it opens the first.
 */
export const crawl = (page, alike) =>
  page.evaluate(async (ignored) => {
    const frame = () => new Promise((resolve) => requestAnimationFrame(resolve));
    const kindOf = (address) => {
      const [view, query] = address.split("?");
      const given = [...new URLSearchParams(query)];
      return (
        view + given.map(([name, value]) => (ignored.includes(name) ? name : name + value)).sort()
      );
    };
    const found = new Map([["", "#/overview"]]);
    const broken = [];
    for (const address of found.values()) {
      location.hash = address;
      await frame();
      do await frame();
      while (document.querySelector(".loading, [aria-busy=true]"));
      await frame();
      const shown = document.querySelector("main")?.textContent ?? "";
      const problem = document.querySelector(".problem")?.textContent;
      if (
        problem ??
        /^$|^(The viewer could not|There is no such|This recording has no)/.test(shown)
      )
        broken.push(`${address}: ${problem ?? shown}`);
      for (const link of document.querySelectorAll("a[href]")) {
        const next = link.getAttribute("href");
        if (!found.has(kindOf(next))) found.set(kindOf(next), next);
      }
    }
    return { opened: [...found.values()], broken };
  }, alike);
