/** The capsule that closes a session, inside the DATA frames of the CONNECT stream (RFC 9297). */

import { CLOSE_SESSION, ErrorCode, FrameType, Http3Error } from "./codes.ts";
import { frame, FrameReader, type Source } from "./frames.ts";

const CODE_BYTES = 4;
const MAX_REASON_BYTES = 1024;

/** The DATA frame that closes a session. A long reason is cut between characters. */
export function encodeClose(code: number, reason: string): Uint8Array {
  const payload = new Uint8Array(CODE_BYTES + MAX_REASON_BYTES);
  new DataView(payload.buffer).setUint32(0, code);
  const { written } = new TextEncoder().encodeInto(reason, payload.subarray(CODE_BYTES));
  return frame(FrameType.data, frame(CLOSE_SESSION, payload.subarray(0, CODE_BYTES + written)));
}

/** Reads the CONNECT stream until the peer closes the session. A bare FIN counts as code 0. */
export async function readClose(frames: FrameReader): Promise<{ code: number; reason: string }> {
  const capsules = new FrameReader(bodyOf(frames));
  for (let type; (type = await capsules.varint()) !== null;) {
    if (type !== CLOSE_SESSION) {
      await capsules.skip();
      continue;
    }
    const payload = await capsules.payload(CODE_BYTES + MAX_REASON_BYTES);
    if (payload.length < CODE_BYTES) throw new Http3Error(ErrorCode.message, "a close capsule has no code");
    return {
      code: new DataView(payload.buffer).getUint32(0),
      reason: new TextDecoder().decode(payload.subarray(CODE_BYTES)),
    };
  }
  return { code: 0, reason: "" };
}

/** The payloads of the DATA frames as one run of bytes: a capsule may span several. */
function bodyOf(frames: FrameReader): Source {
  let left = 0;
  return {
    async read() {
      while (left === 0) {
        const type = await frames.varint();
        if (type === null) return null;
        if (type === FrameType.data) left = await frames.length();
        else await frames.skip();
      }
      const bytes = await frames.some(left);
      left -= bytes.length;
      return bytes;
    },
  };
}
