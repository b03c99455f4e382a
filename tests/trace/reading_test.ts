import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { pathToFileURL } from "node:url";
import { gzipSync } from "node:zlib";
import { Analysis, reportText, Timeline, timelinePage } from "../../lib/trace/reading/mod.ts";
import { browserTest } from "../support/browser.ts";
import { folderWith } from "../support/folder.ts";
import { sampleTrace } from "./sample.ts";
import { recordsOf, summaryOf } from "./support.ts";

const SAMPLE = sampleTrace();

Deno.test("the summary has each track's figures", async () => {
  const { complete, duration, tracks } = await summaryOf(SAMPLE);
  assert.deepEqual([complete, duration, tracks], [true, 1000, [{
    namespace: "live",
    name: "video",
    received: { objects: 0, bytes: 0 },
    sent: { objects: 9, bytes: 9000 },
    dropped: { objects: 1, bytes: 1000, causes: { loss: 1 } },
    held: { objects: 9, median: 100, p95: 100, max: 100, causes: { delay: 9 } },
  }]]);
});

Deno.test("a trace reads the same however it was saved", async () => {
  const indented = recordsOf(SAMPLE).map((record) => `\x1e${JSON.stringify(record, null, 2)}\n`).join("");
  for (
    const text of [
      `\ufeff${SAMPLE}`,
      SAMPLE.replaceAll("\n", "\r\n"),
      `\n${SAMPLE}\n\n`,
      SAMPLE.trim(),
      indented,
    ]
  ) {
    assert.deepEqual(await summaryOf(text), await summaryOf(SAMPLE));
  }
});

Deno.test("a trace that is cut off anywhere is read up to there, and is not called complete", async () => {
  for (let end = SAMPLE.indexOf("\n"); end < SAMPLE.length - 1; end += 13) {
    const text = SAMPLE.slice(0, end);
    const { complete, problems, totals, tracks } = await summaryOf(text);
    assert.deepEqual([complete, problems.length, totals], [false, 1, null]);
    assert.equal(tracks[0]?.sent.objects ?? 0, text.match(/"track_alias":4,"size":1000}}/g)?.length ?? 0);
  }
});

Deno.test("a record that is damaged or missing is noticed", async () => {
  const dropped = SAMPLE.split("\n").find((line) => line.includes("object_dropped"));
  for (const other of ["", dropped.slice(0, 20), dropped.replace("1000", '"many"'), "\x1enull"]) {
    const { complete, problems, tracks } = await summaryOf(SAMPLE.replace(dropped, other));
    assert.deepEqual([complete, problems.length > 0, tracks[0].sent.objects], [false, true, 9]);
  }
});

Deno.test("what is not a trace is refused with the cause", async () => {
  for (
    const [content, message] of [
      ["", /empty/],
      ['{"traces":[]}', /JSON-SEQ/],
      [gzipSync(SAMPLE), /uncompressed/],
      [Buffer.from(`\ufeff${SAMPLE}`, "utf16le"), /UTF-8/],
      [SAMPLE.slice(0, 30), /header is cut off/],
      ['\x1e{"qlog_version":"0.3"}\n', /no qlog header that names/],
      [SAMPLE + SAMPLE, /more than one trace/],
      [`\x1e${"x".repeat(2 ** 21)}`, /longer than/],
    ]
  ) await assert.rejects(summaryOf(content), { name: "NotATrace", message });
});

Deno.test("a peer's text cannot drive the terminal", async () => {
  const text = reportText(await summaryOf(sampleTrace({ name: "a\x1b[2J\nb" })));
  assert.ok(text.includes("Track live a\\u001b[2J\\nb") && !text.includes("\x1b"));
});

Deno.test("a long timeline takes longer intervals, and loses nothing", () => {
  const [timeline, track] = [new Timeline(), {}];
  for (let n = 0; n < 200_000; n++) timeline.add(track, n * 100, { sent: 3 });
  const intervals = [...timeline.of(track).values()];
  assert.deepEqual([timeline.step, intervals.length], [200, 100_000]);
  assert.ok(intervals.every(({ sent }) => sent === 6));
});

browserTest(
  "an hour's page loads nothing, keeps text as text, and zooms to a single drop",
  async (browser) => {
    const name = "</script><img src=x onerror=alert(1)><!-- scripts -->$&";
    const timeline = new Timeline();
    const text = sampleTrace({ objects: 3600, every: 1000, lost: 1800, name });
    const analysis = await Analysis.of(new Blob([text]).stream(), timeline);
    using folder = folderWith({ "page.html": timelinePage(analysis, timeline) });
    const page = await browser.newPage();
    const seen = [];
    page.on("request", (request) => seen.push(request.url()));
    page.on("pageerror", (error) => seen.push(error));
    const url = pathToFileURL(folder.at("page.html")).href;
    await page.goto(url);
    assert.equal(await page.textContent("h2"), `Track live ${name}`);
    assert.match(await page.textContent("#range"), /^0:00 to 60:00.1/);
    for (let n = 0; n < 12; n++) await page.click("#in");
    const [, minutes, seconds] = /^(\d+):([\d.]+)/.exec(await page.textContent("#range"));
    const plot = page.locator(".u-over").last();
    const { width } = await plot.boundingBox();
    await plot.hover({ position: { x: (1800 - minutes * 60 - seconds + 0.02) * width, y: 20 } });
    await page.getByText("1 (loss)", { exact: true }).waitFor({ timeout: 10_000 });
    assert.deepEqual([seen, await page.locator("img").count()], [[url], 0]);
  },
);
