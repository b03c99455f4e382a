import { type Direction, isReserved, type SessionObserver } from "../session/mod.ts";
import {
  add,
  type Body,
  type Datagram,
  type FetchItem,
  type Id,
  type Message,
  Status,
  type SubgroupHeader,
  subtract,
} from "../wire/mod.ts";
import { uint64 } from "./format.ts";
import { barePath, controlMessage, type Redact } from "./messages.ts";
import type { TraceFile } from "./trace_file.ts";

const VERBS = { sent: "created", received: "parsed" } as const;

/**
 * Writes what a session sends and receives as the events of the MoQT qlog draft. The transports do not tell a
 * stream's ID, so streams are numbered here, with the two low bits that QUIC would give them.
 */
export class MoqtEvents implements SessionObserver {
  readonly #file: TraceFile;
  readonly #redact: Redact;
  readonly #controlStreams: Readonly<Record<Direction, number>>;
  readonly #lastStreams: Record<Direction, number>;

  constructor(file: TraceFile, { isServer }: { isServer: boolean }, redact: Redact) {
    this.#file = file;
    this.#redact = redact;
    this.#controlStreams = isServer ? { sent: 3, received: 2 } : { sent: 2, received: 3 };
    this.#lastStreams = { ...this.#controlStreams };
  }

  message(direction: Direction, message: Message, request?: Id): void {
    // Receipts and notices between Sluice's own ends are no requests for a track, and a notice's name is a reason.
    if (message.kind === "TRACK_STATUS" && isReserved(message.track.namespace)) return;
    const stream = request === undefined ? this.#controlStreams[direction] : requestStream(request);
    if (message.kind === "SETUP") this.#typeSet(direction, this.#controlStreams[direction], "control");
    this.#file.add(`moqt:control_message_${VERBS[direction]}`, () => ({
      stream_id: uint64(stream),
      message: controlMessage(message.kind === "SETUP" ? this.#redacted(message) : message, request),
    }));
  }

  subgroup(direction: Direction, header: SubgroupHeader): (id: Id, body: Body) => void {
    const stream_id = this.#begin(direction, "subgroup_header");
    const [track_alias, group_id] = [uint64(header.alias), uint64(header.group)];
    this.#file.add(`moqt:subgroup_header_${VERBS[direction]}`, () => ({
      stream_id,
      track_alias,
      group_id,
      subgroup_id_mode: header.subgroup === undefined ? 1 : header.subgroup === 0 ? 0 : 2,
      subgroup_id: uint64(header.subgroup),
      publisher_priority: header.priority,
      contains_end_of_group: header.endsGroup,
      properties_present: header.hasProperties,
    }));
    const name = `moqt:subgroup_object_${VERBS[direction]}`;
    let next: Id = 0;
    return (id, body) => {
      // The alias and the Location let each event be read alone, even if its stream's header is in a gap.
      this.#file.add(name, () => ({
        stream_id,
        track_alias,
        group_id,
        object_id: uint64(id),
        object_id_delta: uint64(subtract(id, next)),
        ...sizesOf(body),
      }));
      next = add(id, 1);
    };
  }

  fetch(direction: Direction, request: Id): (item: FetchItem) => void {
    const ids = { stream_id: this.#begin(direction, "fetch_header"), request_id: uint64(request) };
    this.#file.add(`moqt:fetch_header_${VERBS[direction]}`, () => ids);
    return (item) =>
      this.#file.add(`moqt:fetch_object_${VERBS[direction]}`, () => ({
        ...ids,
        datagram: "body" in item && item.subgroup === undefined,
        end_of_nonexistent_range: "cause" in item && item.cause === "absent",
        end_of_unknown_range: "cause" in item && item.cause !== "absent",
        group_id: uint64(item.group),
        object_id: uint64(item.object),
        ...("body" in item
          ? { subgroup_id: uint64(item.subgroup), publisher_priority: item.priority, ...sizesOf(item.body) }
          : { object_payload_length: 0, marker: "ends" in item ? `end-of-${item.ends}` : item.cause }),
      }));
  }

  datagram(direction: Direction, { alias, group, object, priority, endsGroup, body }: Datagram): void {
    this.#file.add(`moqt:object_datagram_${VERBS[direction]}`, () => ({
      track_alias: uint64(alias),
      group_id: uint64(group),
      object_id: uint64(object),
      publisher_priority: priority,
      end_of_group: endsGroup,
      ...sizesOf(body),
    }));
  }

  #redacted(setup: Message<"SETUP">): Message {
    const [path, implementation] = [barePath(setup.path), setup.implementation]
      .map((text) => text && this.#redact(text));
    return { ...setup, path, implementation };
  }

  #begin(direction: Direction, type: string): number {
    const stream = this.#lastStreams[direction] += 4;
    this.#typeSet(direction, stream, type);
    return stream;
  }

  #typeSet(direction: Direction, stream_id: number, stream_type: string): void {
    const owner = direction === "sent" ? "local" : "remote";
    this.#file.add("moqt:stream_type_set", () => ({ owner, stream_id, stream_type }));
  }
}

/** A client's Request IDs are even and a server's are odd, as their bidirectional streams are. */
function requestStream(request: Id): Id {
  return subtract(add(request, request), Number(BigInt(request) & 1n));
}

function sizesOf({ frame, payload, properties, status }: Body): object {
  return {
    properties_length: properties.length || undefined,
    object_payload_length: payload.length,
    object_status: status === Status.NORMAL ? undefined : status,
    size: frame.length,
  };
}
