/** Connections for MoQT sessions: raw QUIC and WebTransport, as server and as client. */

export * from "./connection.ts";
export { type Certificate, loadCertificate, renewCertificate, selfSignedCertificate } from "./certificate.ts";
export { dial, type DialOptions } from "./dial.ts";
export { listen, type Listener, type ListenOptions } from "./listener.ts";
export type { Congestion } from "./quic/connection.ts";
export { WANTED_RECEIVE_BUFFER } from "./quic/udp_sockets.ts";
