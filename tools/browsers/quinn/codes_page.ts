/** Runs in Chromium: its own WebTransport, with no MoQT library, and the codes that it reports. */

let transport;
let incoming;
/** The stream that was last opened or accepted. */
let reader, writer;
let closed;

export async function connect({ url, fingerprint }) {
  const serverCertificateHashes = [{ algorithm: "sha-256", value: Uint8Array.fromHex(fingerprint) }];
  transport = new WebTransport(url, { protocols: ["moqt-22"], serverCertificateHashes });
  closed = transport.closed.catch(String);
  await transport.ready;
  incoming = {
    uni: transport.incomingUnidirectionalStreams.getReader(),
    bidi: transport.incomingBidirectionalStreams.getReader(),
  };
}

function use({ readable, writable }) {
  [reader, writer] = [readable?.getReader(), writable?.getWriter()];
}

/** Opens a stream, and writes these bytes to it. */
export async function open(kind, hex) {
  use(
    kind === "uni"
      ? { writable: await transport.createUnidirectionalStream() }
      : await transport.createBidirectionalStream(),
  );
  await writer.write(Uint8Array.fromHex(hex));
}

/** Takes the server's next stream, and waits for its first bytes. */
export async function accept(kind) {
  const { value } = await incoming[kind].read();
  use(kind === "uni" ? { readable: value } : value);
  await read();
}

export async function read() {
  await reader.read();
}

const failure = ({ name, source, streamErrorCode }) => ({ name, source, streamErrorCode });

/** Reads the stream to its end, and gives the error, or "FIN". */
export async function drain() {
  try {
    while (!(await reader.read()).done);
    return "FIN";
  } catch (error) {
    return failure(error);
  }
}

/** The error with which the server's STOP_SENDING fails the stream. */
export const stopped = () => writer.closed.catch(failure);

export const reset = (streamErrorCode) => writer.abort(new WebTransportError({ streamErrorCode }));

export const stop = (streamErrorCode) => reader.cancel(new WebTransportError({ streamErrorCode }));

export const close = (closeCode, reason) => transport.close({ closeCode, reason });

/** The session's close code and reason, or the error if it was lost. */
export const ending = () => closed;
