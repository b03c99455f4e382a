import assert from "node:assert/strict";
import { connect } from "../../lib/mod.ts";
import { launchChromium, type Page } from "../../tests/support/browser.ts";
import { testWith } from "../../tests/support/programs.ts";
import { chromium, testIn } from "../browsers/launchers/mod.ts";
import { freePort } from "../browsers/ports.ts";
import { until } from "../browsers/until.ts";
import { copyOfExamples, type Project, startExample } from "./linked_project.ts";
import { run } from "./run.ts";

const MARKUP = '<img src="x" onerror="document.title = 1"><b>bold</b>';

async function startSite(project: Project, task: "chat" | "feed", port: number) {
  const server = startExample(project, task, { port });
  await server.stderr.until(/Listening on/);
  return server;
}

Deno.test("the examples pass the type check in a project of their own", async () => {
  using project = copyOfExamples();
  await run([Deno.execPath(), "check", "."], { cwd: project.path });
});

testWith(["chromium"], "the chat room knows its members, and keeps its history over a restart", async () => {
  using project = copyOfExamples();
  const port = freePort();
  await using browser = await launchChromium();
  const join = async (name: string) => {
    const page = await browser.newPage();
    await page.goto(`http://127.0.0.1:${port}/`);
    await page.getByLabel("Name").fill(name);
    await page.getByRole("button", { name: "Join" }).click();
    return page;
  };
  const said: string[] = [];
  const shows = async (page: Page) =>
    assert.deepEqual(
      await until(() => page.locator("li").allTextContents(), (all) => all.length >= said.length),
      said,
    );
  const say = async (page: Page, name: string, text: string) => {
    await page.getByLabel("Message").fill(text);
    await page.keyboard.press("Enter");
    said.push(`${name}: ${text}`);
    await shows(page);
  };

  await using first = await startSite(project, "chat", port);
  const ann = await join("ann");
  await say(ann, "ann", "Is anyone here?");
  const bob = await join("bob");
  await say(bob, "bob", MARKUP);
  await shows(ann);
  assert.equal(await ann.locator("li *").count(), 0);

  const url = `ws://127.0.0.1:${port}/moq`;
  await assert.rejects(async () => {
    const stranger = await connect(url);
    await stranger.subscribe("room", "messages").finally(() => stranger.close());
  });

  await first.kill("SIGTERM");
  await ann.getByText("Disconnected").waitFor();
  await using _second = await startSite(project, "chat", port);
  const cat = await join("cat");
  await shows(cat);
  await say(cat, "cat", "Hello again");
});

testIn(chromium, "gets every update of the feed's 1,000 symbols", async (browser) => {
  using project = copyOfExamples();
  const port = freePort();
  await using _server = await startSite(project, "feed", port);
  await browser.open(`http://127.0.0.1:${port}/`);
  const status = await until(
    () => browser.evaluate<string>(`document.getElementById("status").textContent`),
    (text) => /each with \d\d+ updates|stopped/.test(text),
  );
  assert.match(status, /^1000 symbols over webtransport, each with \d+ updates or more, and 0 gaps$/);
});

Deno.test("the game's players see each other move, and leave", async () => {
  using project = copyOfExamples();
  const port = freePort();
  await using server = startExample(project, "game", { port });
  await server.stdout.until(/Listening on/);
  await using ann = startExample(project, "player", { args: ["ann", `https://127.0.0.1:${port}`] });
  await using bob = startExample(project, "player", { args: ["bob", `ws://127.0.0.1:${port}`] });
  for (const [player, other] of [[ann, "bob"], [bob, "ann"]] as const) {
    const [, , x, y] = await player.stdout.until(
      RegExp(`"${other}" at (.*)\n.*"${other}" at (?!\\1\n)(.*), (.*)\n`),
    );
    assert(Math.abs(Math.hypot(Number(x), Number(y)) - 10) < 0.2, `${x}, ${y} is off the circle`);
  }
  await bob.kill("SIGTERM");
  await server.stdout.until(/players-bob has left/);
  await ann.stdout.until(/"bob" at .*\nann sees nobody/);
});
