/** The options of ffmpeg that messages advise. */

import type { MediaTrack } from "./model.ts";

/** The first video that is not cover art, and all the audio. */
const SELECT = "-map '0:V:0?' -map '0:a?'";

/** The crop rounds both sides down to even numbers, which 4:2:0 needs. */
const VIDEO = "-vf format=yuv420p,crop=iw:ih -c:v libx264 -preset veryfast -tune zerolatency -g 30";

/** For any other layout, ffmpeg writes AAC that browsers cannot play. */
const AUDIO = "-af 'aformat=channel_layouts=mono|stereo|5.1' -c:a aac";

/** Options that encode these kinds of track for any player, and copy the others. */
export function encoding({ video, audio }: { video: boolean; audio: boolean }): string {
  return `${SELECT} ${video ? VIDEO : "-c:v copy"} ${audio ? AUDIO : "-c:a copy"}`;
}

/** For each container, the options with which ffmpeg holds no frame back. */
export const PROMPT = {
  mp4: "-f mp4 -movflags frag_every_frame+empty_moov+delay_moov+default_base_moof",
  matroska: "-f matroska -cluster_time_limit 0",
  mpegts: "-f mpegts -pes_payload_size 0",
} as const;

/** Whether a track is AAC that spells out its channel layout, which it does with a channel configuration of 0. */
export function hasOwnLayout({ format: { config } }: MediaTrack): boolean {
  return config.codec.startsWith("mp4a") && ((config.description as Uint8Array)[1]! >> 3 & 0xf) === 0;
}
