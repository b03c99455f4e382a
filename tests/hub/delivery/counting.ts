/** Counts the hub's operations, for the tests of what a peer can multiply. */

/**
 * Counts the calls of these methods until disposed. `most` is the largest number between two timers, which is where
 * the network gets its turns.
 */
export function countCalls({ clock }, prototype, ...names) {
  const originals = names.map((name) => [name, prototype[name]]);
  const { after } = clock;
  let run = 0;
  const count = {
    total: 0,
    most: 0,
    [Symbol.dispose]() {
      Object.assign(prototype, Object.fromEntries(originals));
      clock.after = after;
    },
  };
  clock.after = (ms, callback) => after.call(clock, ms, () => (run = 0, callback()));
  for (const [name, original] of originals) {
    prototype[name] = function (...args) {
      count.total++;
      count.most = Math.max(count.most, ++run);
      return original.apply(this, args);
    };
  }
  return count;
}

/** What `sluice_queued_bytes` reads. */
export const queuedBytes = ({ hub }) => [...hub.peers].reduce((sum, { queued }) => sum + queued, 0);
