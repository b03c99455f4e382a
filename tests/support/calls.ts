/** Counts a method's calls until it is disposed of: in all, and the most between two of the clock's callbacks. */
export function countCalls(clock, holder, method) {
  const [original, after] = [holder[method], clock.after];
  const counts = {
    total: 0,
    mostInATurn: 0,
    [Symbol.dispose]() {
      holder[method] = original;
      clock.after = after;
    },
  };
  let inThisTurn = 0;
  holder[method] = function (...args) {
    counts.total++;
    counts.mostInATurn = Math.max(counts.mostInATurn, ++inThisTurn);
    return original.apply(this, args);
  };
  clock.after = (ms, callback) =>
    after.call(clock, ms, () => {
      inThisTurn = 0;
      callback();
    });
  return counts;
}
