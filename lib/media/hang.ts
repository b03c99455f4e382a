/** Reads a broadcast in `hang`, the format of moq-dev's publishers. */

import { Buffer } from "node:buffer";
import { z } from "zod";
import { peekVarint } from "../transport/varints.ts";
import { cmafOffer } from "./catalog.ts";
import { canWrite } from "./cmaf.ts";
import { type Format, MediaError, type Offer } from "./model.ts";

/** The name of the catalog's track. */
export const HANG_CATALOG = "catalog.json";

const Rendition = z.object({
  codec: z.string(),
  container: z.object({ kind: z.string(), init: z.string().optional() }).default({ kind: "legacy" }),
  description: z.string().optional().transform((hex) => hex ? Buffer.from(hex, "hex") : undefined),
});

const Catalog = z.object({
  video: z.object({
    renditions: z.record(
      z.string(),
      Rendition.extend({ codedWidth: z.number().default(0), codedHeight: z.number().default(0) }),
    ),
    display: z.object({ width: z.number(), height: z.number() }).optional(),
    rotation: z.literal([0, 90, 180, 270]).catch(0),
    flip: z.boolean().optional(),
  }).optional(),
  audio: z.object({
    renditions: z.record(
      z.string(),
      Rendition.extend({ sampleRate: z.number(), numberOfChannels: z.number() }),
    ),
  }).optional(),
});

type Packaging = z.infer<typeof Rendition>["container"];

/** The catalog's track, whose Groups begin with a whole catalog and go on with changes to it (RFC 7396). */
export class HangCatalog {
  #value: unknown;

  /** The largest video and the first audio that can be recorded, after this Object. There may be neither yet. */
  async read({ object, payload }: Parameters<Offer["unpack"]>[0]): Promise<Offer[]> {
    const { video, audio } = this.#apply(payload, object === 0);
    const pictures = Object.entries(video?.renditions ?? {})
      .sort(([, a], [, b]) => b.codedWidth * b.codedHeight - a.codedWidth * a.codedHeight)
      .map(([name, { container, codedWidth, codedHeight, ...rest }]) => {
        const { display, rotation, flip } = video!;
        const size = {
          codedWidth: codedWidth || display?.width,
          codedHeight: codedHeight || display?.height,
        };
        const format: Format = { kind: "video", config: { ...rest, ...size }, rotation, flip };
        return { name, container, format };
      });
    const sounds = Object.entries(audio?.renditions ?? {})
      .map(([name, { container, ...config }]) => ({
        name,
        container,
        format: { kind: "audio", config } as const,
      }));
    const offers: Offer[] = [];
    for (const renditions of [pictures, sounds]) {
      const chosen = renditions.find(({ container, format }) => canRecord(container, format));
      if (chosen) {
        const { name, container: { init }, format } = chosen;
        offers.push(init ? await cmafOffer(name, Buffer.from(init, "base64")) : legacyOffer(name, format));
      } else if (renditions[0]) {
        const { name, container, format } = renditions[0];
        throw new MediaError(
          `cannot record ${name}: it is ${format.config.codec} in the ${container.kind} container`,
        );
      }
    }
    return offers;
  }

  #apply(payload: Uint8Array, whole: boolean): z.infer<typeof Catalog> {
    try {
      const json: unknown = JSON.parse(new TextDecoder().decode(payload));
      return Catalog.parse(this.#value = whole ? json : patched(this.#value, json));
    } catch {
      throw new MediaError("cannot use the catalog: it is not hang's JSON with renditions of video or audio");
    }
  }
}

function canRecord({ kind, init }: Packaging, { config }: Format): boolean {
  return canWrite(config.codec) && (kind === "legacy" || (kind === "cmaf" && init !== undefined));
}

/** In the legacy container an Object is a time in microseconds and a frame, and a Group begins with a key frame. */
function legacyOffer(name: string, format: Format): Offer {
  return {
    name,
    format,
    unpack({ object, payload }) {
      const time = peekVarint(payload);
      if (!time) return Promise.reject(new MediaError("it is cut short"));
      const key = object === 0 || format.kind === "audio";
      const data = payload.subarray(time.size);
      return Promise.resolve(data.length > 0 ? [{ time: time.value / 1e6, duration: 0, key, data }] : []);
    },
  };
}

function patched(target: unknown, patch: unknown): unknown {
  const isObject = (value: unknown): value is object =>
    typeof value === "object" && value !== null && !Array.isArray(value);
  if (!isObject(patch)) return patch;
  const fields = new Map(Object.entries(isObject(target) ? target : {}));
  for (const [name, value] of Object.entries(patch)) {
    if (value === null) fields.delete(name);
    else fields.set(name, patched(fields.get(name), value));
  }
  return Object.fromEntries(fields);
}
