/** The parts of a trace's records that the summary needs. A record that does not fit is counted as damaged. */

import * as z from "@zod/mini";

const COUNT = z.number().check(z.nonnegative());
const ID = z.pipe(z.union([COUNT, z.string()]), z.transform(String));
const TEXT = z.optional(z.string());
const TALLY = z.object({ objects: COUNT, bytes: COUNT });
const FIGURES = { sent: TALLY, dropped: TALLY, sheds: COUNT, timeouts: COUNT };

/** Bytes that are not UTF-8 are shown in hex. */
const BYTES = z.pipe(
  z.object({ value: TEXT, value_bytes: TEXT }),
  z.transform(({ value, value_bytes }) => value ?? `0x${value_bytes}`),
);

const TRACK = z.object({ track_namespace: z.array(BYTES), track_name: BYTES });

/** A track's name as text. */
export type TrackName = z.output<typeof TRACK>;

export const HEADER = z.object({
  trace: z.object({
    event_schemas: z.array(z.string()),
    common_fields: z.object({ reference_time: z.object({ wall_clock_time: TEXT }) }),
  }),
});

export const EVENT = z.object({ time: COUNT, name: z.string(), data: z.unknown() });

export const STARTED = z.object({
  session: COUNT,
  label: TEXT,
  subject: TEXT,
  peer: TEXT,
  transport: TEXT,
  draft: z.optional(COUNT),
  path: TEXT,
  profile: TEXT,
});

export const ENDED = z.object({
  close: z.string(),
  owner: TEXT,
  received: TALLY,
  ...FIGURES,
  classes: z.optional(z.array(z.object({ name: z.string(), ...FIGURES }))),
  events: COUNT,
  events_omitted: COUNT,
});

export const CONTROL = z.object({
  message: z.extend(z.partial(TRACK), {
    type: z.string(),
    request_id: z.optional(ID),
    existing_request_id: z.optional(ID),
    track_alias: z.optional(ID),
    error_code: z.optional(COUNT),
    status_code: z.optional(COUNT),
    standalone_fetch: z.optional(TRACK),
    joining_fetch: z.optional(z.object({ joining_request_id: ID })),
  }),
});

export const LIVE_OBJECT = z.object({ track_alias: ID, size: COUNT });

/** An End of Range has no size. */
export const FETCH_OBJECT = z.object({ request_id: ID, size: z.optional(COUNT) });

export const DROPPED = z.extend(TRACK, { size: COUNT, cause: z.string() });

export const HELD = z.extend(TRACK, { held_for: COUNT, cause: z.string() });

export const CUT = z.object({ cause: z.string() });

export const GAP = z.object({ cause: z.string(), since: COUNT, events: COUNT });
