/** A live test picture and tone, from ffmpeg through `sluice pub`. */

import { Sluice } from "../support/cli.ts";
import { findProgram } from "../support/programs.ts";

/** Publishes 1.5 Mbit/s of H.264, which is more than `3g` carries, and AAC, until it is disposed of. */
export function broadcast(url: string, fingerprint: string, { name = "live/cam", groupSeconds = 1 } = {}) {
  const command = `-v error -re -f lavfi -i testsrc2=size=320x180:rate=30 -re -f lavfi -i sine -t 120
    -c:v libx264 -preset ultrafast -tune zerolatency -g ${30 * groupSeconds} -pix_fmt yuv420p
    -b:v 1500k -maxrate 1500k -bufsize 300k -x264-params nal-hrd=cbr -c:a aac -b:a 48k
    -f mp4 -movflags empty_moov+default_base_moof+frag_every_frame -`;
  const ffmpeg = new Deno.Command(findProgram("ffmpeg")!, {
    args: command.split(/\s+/),
    stdin: "null",
    stdout: "piped",
  }).spawn();
  const pub = new Sluice(["pub", url, name, "--fingerprint", fingerprint], { lifetime: 120_000 });
  const copied = ffmpeg.stdout.pipeTo(new WritableStream({ write: (chunk) => pub.write(chunk) }));
  return {
    async [Symbol.asyncDispose]() {
      try {
        ffmpeg.kill("SIGKILL");
      } catch {
        // It has ended by itself.
      }
      await pub[Symbol.asyncDispose]();
      await Promise.all([copied, ffmpeg.status]);
    },
  };
}
