// Writes app.js and app.css to the folder that is given.
import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";

const here = (name) => fileURLToPath(new URL(name, import.meta.url));

// The licences of what is bundled ask that their notices go with it.
const notices = ["preact", "d3-hierarchy", "@dagrejs/dagre", "prismjs"].map(
  (name) => `${name}\n\n${readFileSync(here(`node_modules/${name}/LICENSE`), "utf8")}`,
);

const outdir = process.argv[2];
await build({
  entryPoints: [here("src/app.tsx")],
  outdir,
  bundle: true,
  minify: true,
  target: ["chrome114", "firefox115", "safari17"],
  legalComments: "none",
  footer: { js: `/*\n${notices.join("\n").replaceAll("\r", "")}*/` },
  logLevel: "warning",
});

// `export html` puts the script into the document as it is.
if (/<!--|<\/script/i.test(readFileSync(`${outdir}/app.js`, "utf8")))
  throw new Error("the script holds markup, and cannot be inlined");
