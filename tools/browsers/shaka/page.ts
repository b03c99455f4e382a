/// <reference lib="dom" />
/** Runs in a browser: plays a broadcast with Shaka Player, over either transport. */

import Session from "@moq/qmux";

/** What to play, and how to reach it. */
export interface Source {
  /** `https:` for WebTransport, or `ws:` for WebSocket. */
  readonly url: string;
  /** Where the certificate's hash can be read. */
  readonly fingerprintUri: string;
  readonly namespace: string;
  readonly draft: number;
}

/** What would explain a stall. */
interface State extends Pick<HTMLVideoElement, "currentTime" | "readyState" | "paused" | "seeking"> {
  /** The start and end of each buffered range. */
  readonly ranges: number[][];
  /** Shaka's errors so far. */
  readonly errors: string[];
}

const WINDOWS = {
  // TCP already holds the sender back, and data that one stream leaves unread must not stall the others.
  maxData: 2n ** 52n,
  // The library's 256 KiB would limit a Group's stream to that much in each round trip.
  maxStreamDataUni: 2n ** 22n,
};

const video = Object.assign(document.createElement("video"), { muted: true, autoplay: true });
const errors: string[] = [];

/**
 * Chromium sometimes reports the start of the live range as the current time before it has gone there.
 * Shaka then sees no need to seek, and waits for ever with a full buffer.
 */
function seekIfStuck(): void {
  if (video.readyState !== video.HAVE_METADATA || video.seeking || video.buffered.length === 0) return;
  video.currentTime = Math.max(video.currentTime, video.buffered.start(0));
}

/** Begins to play. */
export async function play({ url, fingerprintUri, namespace, draft }: Source): Promise<void> {
  const overWebSocket = url.startsWith("ws");
  if (overWebSocket) {
    // Shaka has no setting for another transport, and a QMux session has the interface of the global that it calls.
    Reflect.set(globalThis, "WebTransport", function () {
      return new Session(url, {
        protocols: [`qmux-02.moqt-${draft}`],
        requireProtocol: true,
        config: WINDOWS,
      });
    });
  }
  const player = new (Reflect.get(globalThis, "shaka").Player)();
  const note = (error: unknown) => errors.push(JSON.stringify(error));
  player.addEventListener("error", ({ detail }: CustomEvent) => note(detail));
  await player.attach(document.body.appendChild(video));
  player.configure({
    manifest: {
      msf: { namespaces: [namespace], version: `draft-${draft}`, ...!overWebSocket && { fingerprintUri } },
      availabilityWindowOverride: 15,
    },
  });
  // Only the keyframe that the current Group began with gives a picture at once, and 0 is clamped to that.
  player.load(url.replace(/^ws/, "http"), 0, "application/msf").catch(note);
  setInterval(seekIfStuck, 1000);
}

/** The width of the picture, a hash of the frame that is shown, and the player's state. */
export function look(): { width: number; picture: number; state: State } {
  const canvas = document.createElement("canvas").getContext("2d")!;
  if (video.readyState >= video.HAVE_CURRENT_DATA) canvas.drawImage(video, 0, 0, 64, 36);
  const picture = canvas.getImageData(0, 0, 64, 36).data.reduce((hash, byte) => hash * 31 + byte | 0, 0);
  const { currentTime, readyState, paused, seeking, buffered } = video;
  const ranges = Array.from({ length: buffered.length }, (_, at) => [buffered.start(at), buffered.end(at)]);
  return {
    width: video.videoWidth,
    picture,
    state: { currentTime, readyState, paused, seeking, ranges, errors },
  };
}
