/** Why a broadcast cannot begin or go on, in sentences for the person who sends it. */

import { RequestCode, RequestError, SessionCode } from "../../wire/mod.ts";

/** What can be captured. */
export type Device = "camera" | "microphone" | "screen";

/** A failure whose message is fit to show. */
export class Fault extends Error {}

/** Every sentence that needs no detail. */
export const WHY = {
  insecure:
    "A browser shares a camera or a screen only with a page on HTTPS or localhost. Start the relay with --https, and open that address.",
  noCodecs: "This browser is too old to broadcast: it lacks WebCodecs.",
  nothing: "Choose a picture or a sound to send.",
  badName: "That is not a valid name for a broadcast.",
  inUse: "Someone is already broadcasting under that name. Choose another.",
  unreachable: "The relay cannot be reached.",
  noTransport: "This browser needs WebSocket, which the relay has turned off.",
  needsToken: "A token is needed to broadcast under that name.",
  notCovered: "Your token does not allow broadcasting under that name.",
  badToken: "The relay does not accept your token.",
  expired: "Your token has expired.",
  busy: "The relay is too busy to take this broadcast.",
  refused: "The relay has refused or ended your broadcast.",
  noPicture: "No picture is coming from the camera or the screen. Choose another, or none.",
  noSound: "No sound is coming from the microphone. Choose another, or none.",
  encoder: "This browser could not encode the broadcast.",
} as const;

/** Why the browser did not hand over a device. */
export function whyNotCaptured(error: unknown, device: Device): string {
  const name = error instanceof DOMException || error instanceof Error ? error.name : "";
  if (device === "screen") return "No screen was shared. Try again, and pick one when the browser asks.";
  if (name === "NotAllowedError") {
    return `Permission to use the ${device} was denied. Allow it in the browser's settings for this site, and try again.`;
  }
  return ["NotFoundError", "OverconstrainedError"].includes(name)
    ? `No ${device} was found. Connect one, or choose to send none.`
    : `The ${device} could not be started. Another program may be using it.`;
}

/** Why a device has stopped by itself. */
export function whyEnded(device: Device): string {
  return device === "screen" ? "The screen is not being shared any more." : `The ${device} was disconnected.`;
}

/** Why the relay closed a session with this code. */
export function whyClosed(code: number | undefined, hasToken: boolean): string {
  if (code === SessionCode.EXPIRED_AUTH_TOKEN) return WHY.expired;
  if (code === SessionCode.MALFORMED_AUTH_TOKEN) return WHY.badToken;
  if (code === SessionCode.UNAUTHORIZED) return hasToken ? WHY.badToken : WHY.needsToken;
  return code === undefined ? WHY.unreachable : WHY.refused;
}

/** Why the relay refused a request, or nothing if the error is no refusal. */
export function whyRefused(error: unknown, hasToken: boolean): string | undefined {
  if (!(error instanceof RequestError)) return undefined;
  if (error.code === RequestCode.UNAUTHORIZED) return hasToken ? WHY.notCovered : WHY.needsToken;
  if (error.code === RequestCode.EXPIRED_AUTH_TOKEN) return WHY.expired;
  return error.code === RequestCode.EXCESSIVE_LOAD ? WHY.busy : WHY.refused;
}
