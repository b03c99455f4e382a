import type { Client } from "../client/mod.ts";
import type { TrackView } from "../hub/mod.ts";
import type { Engine } from "../transport/engine.ts";
import type { RelayEvents, RelayListener } from "./events.ts";
import type { HandlerOptions, RelayHandler } from "./handler.ts";
import type { DrainOptions, LocalOptions, RelayChanges } from "./options.ts";
import type { SessionHandle } from "./session_handle.ts";

/** A running relay. */
export interface Relay {
  /** The UDP port, or 0 with `listen: false`. */
  readonly port: number;
  /** The TCP port of HTTP, unless that is off. */
  readonly httpPort: number | undefined;
  /** The TCP port of HTTPS, if that is on. */
  readonly httpsPort: number | undefined;
  /** The SHA-256 of the present certificate, in hex. It changes when that is renewed. */
  readonly fingerprint: string;
  /** Whether the relay made that certificate itself. */
  readonly selfSigned: boolean;
  /** The size of the UDP receive buffer in bytes, on Linux and with the FFI permission. */
  readonly receiveBuffer: number | undefined;
  /** The QUIC that serves the UDP port. */
  readonly engine: Engine;
  /** How many threads serve its sessions. */
  readonly workers: number;
  /** Settles when the relay has closed. If a thread has died the relay closes itself and this rejects, which ends the process unless it is caught. */
  readonly closed: Promise<void>;
  /** The sessions that are open, oldest first. */
  sessions(): SessionHandle[];
  /** The tracks that have a publisher or something in the cache. */
  tracks(): TrackView[];
  /**
   * Calls `listener` with each event of this type, until the function that is returned is called. Events come in
   * order, just after they have happened. What a listener throws, or rejects with, is logged.
   */
  on<Type extends keyof RelayEvents>(type: Type, listener: RelayListener<Type>): () => void;
  /** Opens a client within this process, with no socket. It may do anything, has no quota, and outlasts a drain. */
  connect(options?: LocalOptions): Promise<Client>;
  /** Makes a handler that serves WebSocket and the relay's routes within the application's own `Deno.serve`. */
  handler(options?: HandlerOptions): RelayHandler;
  /** Applies changes, closing only the sessions whose key was removed. If it rejects, nothing has changed. */
  update(changes: RelayChanges): Promise<void>;
  /** Takes no more clients, sends GOAWAY to those that it has, waits for them to leave, and closes. */
  drain(options?: DrainOptions): Promise<void>;
  /** Closes every session and every port, and posts the last events. Another relay of this process may then take the same ports. */
  close(): Promise<void>;
  /** As `close`, for `await using`. */
  [Symbol.asyncDispose](): Promise<void>;
}
