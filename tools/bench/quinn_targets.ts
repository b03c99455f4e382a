/** What Sluice on quinn is held to. Each benchmark keeps the default engine's targets itself. */

/** The greatest ratios to moq-relay that meet the targets, in the same rounds. */
export const TO_MOQ_RELAY = {
  cpu: { video: 0.5, audio: 0.5, meetings: 0.7 },
  /** The median latency, under each of those loads. */
  latency: 1,
  /** The RSS that a further viewer of video adds. */
  memory: 0.7,
} as const;

/** The greatest ratio to the default engine's CPU time, for a storm in which both serve every session. */
export const STORM_CPU = 0.5;

/** The slow link's bounds: median latencies in milliseconds, and goodput in percent. All audio must arrive too. */
export const SLOW_LINK = { video: 380, audio: 60, goodput: 90 } as const;
