// Who gets an answer from `optscope view`, and who does not.
import assert from "node:assert/strict";
import { existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { request } from "node:http";
import { after, before, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { Project } from "./project.js";

const project = new Project();
before(() => project.record("clang-22 -O2 -c loops.c"));
after(() => project.remove());

/** Sends the path as it is, which fetch() would not. */
function ask(address, path, options = {}) {
  const { hostname, port } = new URL(address);
  return new Promise((resolve, reject) => {
    const sent = request({ hostname, port, path, agent: false, ...options }, async (response) => {
      const body = Buffer.concat(await response.toArray()).toString();
      resolve({ status: response.statusCode, headers: response.headers, body });
    });
    sent.on("error", reject).end();
  });
}

test("only the token on this machine's name is let in", () =>
  project.serve([], async (address) => {
    assert.match(address, /^http:\/\/127\.0\.0\.1:\d+\/[0-9a-f]{32,}\/$/);
    const { pathname: token, port } = new URL(address);
    const status = async (...request) => (await ask(address, ...request)).status;
    const wrong = token.replace(/.\/$/, (last) => (last === "0/" ? "1/" : "0/"));
    for (const path of ["/", "/app.js", "/api/summary", wrong, `${wrong}api/summary`])
      assert.equal(await status(path), 403, path);
    for (const path of ["../loops.c", "%2e%2e/loops.c", "api/../../loops.c", ".."])
      assert.equal(await status(token + path), 403, path);
    for (const Host of ["example.invalid", `127.0.0.1.example.invalid:${port}`, "localhost:1x"])
      assert.equal(await status(token, { headers: { Host } }), 403, Host);
    assert.equal(await status(token, { headers: { Host: "localhost:8100" } }), 200);
    assert.equal(await status(token, { method: "POST" }), 405);
    assert.equal(await status(`${token}loops.c`), 404);
    assert.equal(await status(`${token}api/nothing`), 404);
    const policy = (await ask(address, token)).headers["content-security-policy"];
    assert.match(policy, /default-src 'none'.*script-src 'self';/);
    assert.doesNotMatch(policy, /unsafe/);
  }));

test("it serves what the recording holds, and not what the disk does", () =>
  project.serve([], async (address) => {
    const text = async (file) =>
      (await ask(address, `${new URL(address).pathname}api/text?file=${file}`)).body;
    const recorded = readFileSync(`${project.path}/loops.c`, "utf8");
    writeFileSync(`${project.path}/loops.c`, "changed since");
    assert.equal(await text("loops.c"), recorded);
    for (const file of ["main.c", `${project.path}/main.c`, "../project/main.c"])
      assert.deepEqual(Object.keys(JSON.parse(await text(file))), ["error"]);
  }));

test("its rows are those of the command line", () =>
  project.serve([], async (address) => {
    const { keys, rows } = (await (await fetch(`${address}api/top?by=pair&limit=0`)).json()).rows;
    const shared = keys.filter((key) => !["short_name", "last_name", "lto_phase"].includes(key));
    const expected = project.rows("top").map((row) => shared.map((key) => row[key]));
    const served = rows.map((row) => shared.map((key) => row[keys.indexOf(key)]));
    assert.ok(expected.length > 100);
    assert.deepEqual(served, expected);
  }));

test("the browser's command line gets an address that works once", async () => {
  const opened = `${project.path}/opened`;
  const script = `#!/bin/sh\nprintf %s "$1" >opened.tmp && mv opened.tmp opened\n`;
  writeFileSync(`${project.path}/browser`, script, { mode: 0o755 });
  const check = async (address) => {
    while (!existsSync(opened)) await sleep(20);
    const ticket = new URL(readFileSync(opened, "utf8")).pathname;
    assert.equal((await ask(address, ticket)).headers.location, new URL(address).pathname);
    assert.equal((await ask(address, ticket)).status, 403);
  };
  await project.serve([], check, { BROWSER: "./browser" });
  assert.deepEqual(readdirSync(`${project.home}/tmp`), []);
});

test("$BROWSER may be a list of command lines, with %s for the address", async () => {
  const opened = `${project.path}/words`;
  const script = `#!/bin/sh\nprintf '%s\\n' "$@" >words.tmp && mv words.tmp words\n`;
  writeFileSync(`${project.path}/my browser`, script, { mode: 0o755 });
  for (const [BROWSER, expected] of [
    ["./my browser", "ADDRESS"],
    ["./missing:'./my browser' --new-window", "--new-window ADDRESS"],
    ["./my\\ browser --app=%s -x:./missing", "--app=ADDRESS -x"],
  ]) {
    const check = async (address) => {
      while (!existsSync(opened)) await sleep(20);
      const words = readFileSync(opened, "utf8").trim().split("\n").join(" ");
      const ticket = new RegExp(`${new URL(address).origin}/\\S+`);
      assert.equal(words.replace(ticket, "ADDRESS"), expected);
      rmSync(opened);
    };
    await project.serve([], check, { BROWSER });
  }
});
