import assert from "node:assert/strict";
import { LiveEdge } from "../../lib/web/page/live_edge.js";

const rangesOf = (list) => ({ length: list.length, start: (at) => list[at][0], end: (at) => list[at][1] });

/** Where a playhead is, to the millisecond, and how fast it goes after some looks at what is buffered. */
function steered(currentTime, buffered, { looks = 1, paused = false, readyState = 4 } = {}) {
  const video = Object.assign(new EventTarget(), {
    currentTime,
    paused,
    playbackRate: 1,
    buffered: rangesOf(buffered),
    readyState,
    HAVE_CURRENT_DATA: 2,
  });
  const edge = new LiveEdge(video);
  while (looks--) edge.steer();
  return [Number(video.currentTime.toFixed(3)), video.playbackRate];
}

Deno.test("a joiner whose audio begins just after its video is moved to where both have begun", () => {
  const waiting = { paused: true, readyState: 1 };
  assert.deepEqual(steered(4.02, [[4.04, 6]], waiting), [4.041, 1]);
  assert.deepEqual(steered(4.02, [[4.022, 6]], waiting), [4.023, 1]);
});

Deno.test("a playhead is carried over a hole, unless the viewer has paused", () => {
  assert.deepEqual(steered(1.95, [[0, 2], [3, 4]]), [3.001, 1]);
  assert.deepEqual(steered(1.95, [[0, 2], [3, 4]], { paused: true }), [1.95, 1]);
});

Deno.test("a playhead that stays a little behind hurries, and one that stays far behind jumps", () => {
  assert.deepEqual(steered(1, [[0, 1.4]], { looks: 20 }), [1, 1]);
  assert.deepEqual(steered(1, [[0, 2]], { looks: 20 }), [1, 1.1]);
  assert.deepEqual(steered(1, [[0, 5]], { looks: 19 }), [1, 1]);
  assert.deepEqual(steered(1, [[0, 5]], { looks: 20 }), [4.7, 1]);
});
