/** What the writer and the reader of a trace agree on: qlog's sequential file, as JSON text sequences (RFC 7464). */

import type { ClassView } from "../hub/mod.ts";
import type { Tally } from "../shape/mod.ts";
import type { Id } from "../wire/mod.ts";

/** Begins each record. JSON text cannot contain it. */
export const SEPARATOR = "\x1e";

export const FILE_SCHEMA = "urn:ietf:params:qlog:file:sequential";

/** Names draft-pardue-moq-qlog-moq-events-07. */
export const MOQT_SCHEMA = "urn:ietf:params:qlog:events:moqt-07";

/** Names the events of the `sluice` namespace. It is an identifier, and nothing is served there. */
export const SLUICE_SCHEMA = "urn:x-sluice:qlog:events:sluice-01";

/** Why events are missing from a trace. A size limit ends the events for good, and a disk may recover. */
export type Omission = "file_size" | "folder_size" | "slow_disk" | "write_failed";

/** The figures of a whole session, or of one of its classes. */
export interface Totals {
  readonly sent: Tally;
  readonly dropped: Tally;
  readonly sheds: number;
  readonly timeouts: number;
}

/** The sum of these classes' figures. */
export function totalsOf(classes: readonly ClassView[]): Totals {
  const sum = (figure: (row: ClassView) => number) => classes.reduce((all, row) => all + figure(row), 0);
  const tally = (key: "delivered" | "dropped") => ({
    objects: sum((row) => row[key].objects),
    bytes: sum((row) => row[key].bytes),
  });
  return {
    sent: tally("delivered"),
    dropped: tally("dropped"),
    sheds: sum((row) => row.sheds),
    timeouts: sum((row) => row.timeouts),
  };
}

/** One record. */
export function record(value: unknown): string {
  return `${SEPARATOR}${JSON.stringify(value)}\n`;
}

/** An integer as qlog writes it: as text if a JSON number would lose digits. */
export function uint64(id: Id | undefined): number | string | undefined {
  return typeof id === "bigint" ? String(id) : id;
}

/** Milliseconds, to the microsecond. */
export function milliseconds(ms: number): number {
  return Math.round(ms * 1000) / 1000;
}
