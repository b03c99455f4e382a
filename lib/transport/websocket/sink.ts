/** The way from `@moq/qmux` into a WebSocket. */

const DONE = Promise.resolve();

/**
 * As much of a WritableStream as the library uses, for a `write` that never has to wait. A real one would cost a queue
 * entry and several promises for every frame.
 */
export function sinkOf(write: (record: Uint8Array) => void): WritableStream<Uint8Array> {
  const writer = {
    ready: DONE,
    desiredSize: Infinity,
    write(record: Uint8Array): Promise<void> {
      write(record);
      return DONE;
    },
  };
  return { getWriter: () => writer } as unknown as WritableStream<Uint8Array>;
}
