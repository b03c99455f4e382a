import assert from "node:assert/strict";
import { fileURLToPath } from "node:url";
import { judge } from "../../tools/bench/congestion.ts";
import { MOQ_RELAY, QUINN } from "../../tools/bench/contenders.ts";
import { alternate } from "../../tools/bench/lineup.ts";
import { SLOW_LINK } from "../../tools/bench/quinn_targets.ts";
import { receptionOf } from "../../tools/bench/reception.ts";
import { compareEngines } from "../../tools/bench/storm.ts";
import { compare } from "../../tools/bench/versus.ts";
import { Sluice } from "../support/cli.ts";

const verdicts = (figures) => figures.filter(({ target }) => target).map(({ target }) => target.met);

Deno.test("contenders take turns, in reverse order every other round", async () => {
  let order = "";
  const runs = await alternate(["a", "b", "c"], {
    rounds: 3,
    run: (name) => Promise.resolve((order += name).length),
  });
  assert.equal(order, "abccbaabc");
  assert.deepEqual(runs.get("a"), [1, 6, 7]);
});

Deno.test("an Object counts once, and only if it arrived whole", () => {
  const pace = { bitsASecond: 1600, objectsASecond: 2, seconds: 3 };
  const [early, recent, repeat, part, late] = [
    [0, 100, 100],
    [2000, 2300, 100],
    [2000, 2900, 100],
    [2500, 2950, 60],
    [1000, 3500, 100],
  ];
  assert.deepEqual(
    receptionOf([early, recent, repeat, part, late], pace, { began: 0, ended: 3000 }),
    { latencies: [300], bits: 1600, share: 0.5 },
  );
});

Deno.test("quinn is held against moq-relay only in rounds in which both delivered", () => {
  const run = (cost, share = 1) => (
    {
      secondsPerGbit: cost,
      latency: { p50: cost },
      peak: 1,
      objects: { share },
      generator: { limited: false },
    }
  );
  const against = (...quinn) =>
    verdicts(compare(new Map([[QUINN, quinn], [MOQ_RELAY, quinn.map(() => run(10))]]), { quinnCpu: 0.5 }));
  assert.deepEqual(against(run(5)), [true, true]);
  assert.deepEqual(against(run(6), run(1, 0.9), run(1, 0.9)), [false, true]);
  assert.deepEqual(against(run(11)), [false, false]);
  assert.deepEqual(against(run(1, 0.9)), [false, false]);
});

Deno.test("a storm is not made cheap by turning sessions away", () => {
  const storm = (relayCpu, served = 1) => [{ crowd: { relayCpu, served } }];
  const figures = [storm(1), storm(1.1), storm(0.2, 0.999)].map((quinn) => compareEngines(quinn, storm(2)));
  assert.deepEqual(verdicts(figures), [true, false, false]);
});

Deno.test("the slow link is judged by video latency, audio latency, goodput and whole audio", () => {
  const outcome = (video, audio, goodput, share) => (
    { video: { latencies: video }, audio: { latencies: audio, share }, goodput }
  );
  assert.deepEqual(verdicts(judge([outcome([379], [59], 0.901, 1)], SLOW_LINK)), Array(4).fill(true));
  assert.deepEqual(verdicts(judge([outcome([380], [60], 0.9, 0.999)], SLOW_LINK)), Array(4).fill(false));
  assert.deepEqual(verdicts(judge([outcome([], [], 0, 0)], SLOW_LINK)), Array(4).fill(false));
  assert.deepEqual(verdicts(judge([outcome([], [], 0, 0)])), []);
});

Deno.test("the benchmark task refuses settings that it cannot follow", async () => {
  const main = fileURLToPath(new URL("../../tools/bench/main.ts", import.meta.url));
  const program = [Deno.execPath(), "run", "--allow-all", main, "video"];
  const cases = [
    [["--contenders", "deno,quin"], /Choose from deno, quinn/],
    [["--contenders", "moq-relay"], /moq-relay cannot run: run "cargo install moq-relay"/],
    [["--rounds", "0"], /1 or more/],
    [["--time", "1500ms"], /whole seconds/],
  ];
  for (const [args, complaint] of cases) {
    await using task = new Sluice(args, { program, env: { SLUICE_TEST_MOQ_RELAY: "absent" } });
    const { code, stderr } = await task.finish();
    assert.equal(code, 2, stderr);
    assert.match(stderr, complaint);
  }
});
