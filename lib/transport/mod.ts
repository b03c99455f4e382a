/** Connections for MoQT sessions: raw QUIC, WebTransport and WebSocket, as server and as client. */

export * from "./connection.ts";
export { type Certificate, loadCertificate, renewCertificate, selfSignedCertificate } from "./certificate.ts";
export { dial } from "./dial.ts";
export { loadEngine } from "./engine.ts";
export type { DialOptions } from "./plan.ts";
export { listen, type Listener, type ListenOptions } from "./listener.ts";
export type { Congestion } from "./quic/connection.ts";
export { WANTED_RECEIVE_BUFFER } from "./quic/udp_sockets.ts";
