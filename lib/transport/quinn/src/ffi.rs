//! The C interface, which library.ts declares. Stream IDs and codes cross it as doubles.
//!
//! The caller promises that each reactor is one that `create` gave this thread and `destroy` has not taken, and that each pointer
//! has as many bytes as its length says, which nothing else uses during the call.

use std::{ptr, slice, time::Duration};

use quinn_proto::{Dir, ReadError, StreamId, VarInt};

use crate::{
    config,
    engine::{Common, Verdict},
    events::Record,
    governor::Algorithm,
    link::{Link, copy},
    owners,
    reactor::Reactor,
};

/// The result of a call that failed, that must be tried again after an event, or whose link is gone.
const NONE: f64 = -1.0;

/// # Safety
/// `data` must have `length` readable bytes.
unsafe fn bytes<'a>(data: *const u8, length: u32) -> &'a [u8] {
    // SAFETY: as required above. An empty buffer may come as a null pointer.
    if length == 0 { &[] } else { unsafe { slice::from_raw_parts(data, length as usize) } }
}

/// Calls on a link may come after the reactor has been destroyed, and then have a null pointer.
type Handle<'a> = Option<&'a Reactor>;

/// A buffer of JavaScript's, which holds the largest datagram.
type Scratch = [u8; 1 << 16];

fn varint(value: f64) -> VarInt {
    VarInt::from_u64(value as u64).unwrap_or(VarInt::MAX)
}

fn stream(id: f64) -> StreamId {
    varint(id).into()
}

fn dir(bidi: bool) -> Dir {
    if bidi { Dir::Bi } else { Dir::Uni }
}

fn call(reactor: Handle, link: u32, act: impl FnOnce(&mut Link, &mut Common) -> Option<f64>) -> f64 {
    reactor.and_then(|reactor| reactor.state.lock().engine.with_link(link, act)?).unwrap_or(NONE)
}

fn tell<T>(reactor: Handle, link: u32, act: impl FnOnce(&mut Link) -> T) {
    reactor.map(|reactor| reactor.state.lock().engine.with_link(link, |link, _| act(link)));
}

/// Puts why a call failed where `next_text` finds it next.
fn fail(reactor: &Reactor, cause: String) -> f64 {
    reactor.state.lock().engine.common.events.texts.push_front(cause);
    NONE
}

/// Changes whenever this interface does.
#[unsafe(no_mangle)]
extern "C" fn sluice_version() -> u32 {
    2
}

#[unsafe(no_mangle)]
extern "C" fn sluice_create() -> *const Reactor {
    Reactor::new().map_or(ptr::null(), owners::keep)
}

/// Closes the sockets, once no `wait` is under way.
#[unsafe(no_mangle)]
extern "C" fn sluice_destroy(reactor: *const Reactor) {
    owners::release(reactor);
}

/// Returns the port. The text of a failure begins with a line that names its kind.
#[unsafe(no_mangle)]
unsafe extern "C" fn sluice_bind(
    reactor: &Reactor,
    host: *const u8,
    length: u32,
    port: u16,
    join: bool,
) -> f64 {
    // SAFETY: the caller's promise.
    let host = String::from_utf8_lossy(unsafe { bytes(host, length) });
    let bound = reactor.bind(&host, port, join);
    bound.map_or_else(|error| fail(reactor, format!("{:?}\n{error}", error.kind())), f64::from)
}

/// `texts` has the certificate chain, the key and the ALPNs, with a zero byte between them.
#[unsafe(no_mangle)]
unsafe extern "C" fn sluice_configure(
    reactor: &Reactor,
    texts: *const u8,
    length: u32,
    bbr: bool,
    streams: u32,
) -> f64 {
    // SAFETY: the caller's promise.
    let mut texts = unsafe { bytes(texts, length) }.split(|&byte| byte == 0);
    let [chain, key, alpns] = [(); 3].map(|()| texts.next().unwrap_or_default());
    let algorithm = if bbr { Algorithm::Bbr } else { Algorithm::Cubic };
    let done = config::tls(chain, key, alpns)
        .map(|tls| reactor.state.lock().engine.configure(tls, algorithm, streams));
    done.map_or_else(|error| fail(reactor, error.to_string()), |()| 0.0)
}

/// The only call that is made on another thread.
#[unsafe(no_mangle)]
extern "C" fn sluice_wait(reactor: *const Reactor, longest_ms: u32) {
    owners::find(reactor).inspect(|reactor| reactor.wait(Duration::from_millis(longest_ms.into())));
}

#[unsafe(no_mangle)]
extern "C" fn sluice_flush(reactor: &Reactor) {
    reactor.flush();
}

#[unsafe(no_mangle)]
extern "C" fn sluice_halt(reactor: &Reactor) {
    reactor.halt();
}

#[unsafe(no_mangle)]
extern "C" fn sluice_link_count(reactor: &Reactor) -> u32 {
    reactor.state.lock().engine.link_count() as u32
}

/// Moves the oldest events to `batch`, and returns how many.
#[unsafe(no_mangle)]
extern "C" fn sluice_take_events(reactor: &Reactor, batch: &mut [Record; 256]) -> u32 {
    let records = &mut reactor.state.lock().engine.common.events.records;
    batch.iter_mut().map_while(|slot| records.pop_front().map(|record| *slot = record)).count() as u32
}

#[unsafe(no_mangle)]
extern "C" fn sluice_next_text(reactor: &Reactor, scratch: &mut Scratch) -> u32 {
    let text = reactor.state.lock().engine.common.events.texts.pop_front();
    copy(text.unwrap_or_default().as_bytes(), scratch) as u32
}

#[unsafe(no_mangle)]
extern "C" fn sluice_answer(reactor: Handle, link: u32, verdict: u32) {
    let verdict = [Verdict::Accept, Verdict::Retry].into_iter().nth(verdict as usize);
    reactor.inspect(|reactor| reactor.state.lock().engine.answer(link, verdict.unwrap_or(Verdict::Refuse)));
}

#[unsafe(no_mangle)]
extern "C" fn sluice_open(reactor: Handle, link: u32, bidi: bool, order: i32) -> f64 {
    call(reactor, link, |link, _| link.open(dir(bidi), order).map(|id| u64::from(id) as f64))
}

#[unsafe(no_mangle)]
extern "C" fn sluice_accept(reactor: Handle, link: u32, bidi: bool) -> f64 {
    call(reactor, link, |link, common| {
        link.accept(dir(bidi), &mut common.events).map(|id| u64::from(id) as f64)
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn sluice_write(reactor: Handle, link: u32, id: f64, data: *const u8, length: u32) -> f64 {
    // SAFETY: the caller's promise.
    let data = unsafe { bytes(data, length) };
    call(reactor, link, |link, common| link.write(stream(id), common.copies.of(data)).then_some(0.0))
}

#[unsafe(no_mangle)]
extern "C" fn sluice_finish(reactor: Handle, link: u32, id: f64) {
    tell(reactor, link, |link| link.connection.send_stream(stream(id)).finish());
}

#[unsafe(no_mangle)]
extern "C" fn sluice_reset(reactor: Handle, link: u32, id: f64, code: f64) {
    tell(reactor, link, |link| link.reset(stream(id), varint(code)));
}

#[unsafe(no_mangle)]
extern "C" fn sluice_set_order(reactor: Handle, link: u32, id: f64, order: i32) {
    tell(reactor, link, |link| link.connection.send_stream(stream(id)).set_priority(order));
}

/// Returns 0 for as long as the peer has not acknowledged the stream's end, which is when quinn forgets it.
#[unsafe(no_mangle)]
extern "C" fn sluice_undelivered(reactor: Handle, link: u32, id: f64) -> f64 {
    call(reactor, link, |link, _| link.connection.send_stream(stream(id)).priority().ok().map(|_| 0.0))
}

/// Returns the length, which is 0 at the end. A reset is -2 less its code.
#[unsafe(no_mangle)]
extern "C" fn sluice_read(reactor: Handle, link: u32, id: f64, scratch: &mut Scratch) -> f64 {
    call(reactor, link, |link, _| match link.read(stream(id), scratch) {
        Ok(length) => Some(length as f64),
        Err(ReadError::Reset(code)) => Some(-2.0 - code.into_inner() as f64),
        Err(ReadError::Blocked) => None,
    })
}

#[unsafe(no_mangle)]
extern "C" fn sluice_stop(reactor: Handle, link: u32, id: f64, code: f64) {
    tell(reactor, link, |link| link.stop(stream(id), varint(code)));
}

#[unsafe(no_mangle)]
extern "C" fn sluice_max_datagram_size(reactor: Handle, link: u32) -> f64 {
    call(reactor, link, |link, _| link.connection.datagrams().max_size().map(|size| size as f64))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn sluice_send_datagram(reactor: Handle, link: u32, data: *const u8, length: u32) -> f64 {
    // SAFETY: the caller's promise.
    let data = unsafe { bytes(data, length) }.to_vec();
    call(reactor, link, |link, _| link.connection.datagrams().send(data.into(), true).ok().map(|()| 0.0))
}

#[unsafe(no_mangle)]
extern "C" fn sluice_read_datagram(reactor: Handle, link: u32, scratch: &mut Scratch) -> f64 {
    call(reactor, link, |link, _| link.connection.datagrams().recv().map(|data| copy(&data, scratch) as f64))
}

/// Fills in the round trip in milliseconds, the congestion window, the unacknowledged bytes, and the packets sent and lost.
#[unsafe(no_mangle)]
extern "C" fn sluice_figures(reactor: Handle, link: u32, figures: &mut [f64; 5]) -> f64 {
    call(reactor, link, |link, _| {
        let path = link.connection.stats().path;
        let (round_trip, unacknowledged) = (path.rtt.as_secs_f64() * 1000.0, link.unacknowledged() as f64);
        *figures = [
            round_trip,
            path.cwnd as f64,
            unacknowledged,
            path.sent_packets as f64,
            path.lost_packets as f64,
        ];
        Some(0.0)
    })
}

#[unsafe(no_mangle)]
extern "C" fn sluice_watch_drain(reactor: Handle, link: u32, bytes: f64) {
    tell(reactor, link, |link| link.watched = Some(bytes as usize));
}

#[unsafe(no_mangle)]
extern "C" fn sluice_ask_receipt(reactor: Handle, link: u32, number: u32, behind_data: bool) {
    tell(reactor, link, |link| link.ask_receipt(number, behind_data));
}

#[unsafe(no_mangle)]
unsafe extern "C" fn sluice_close(reactor: Handle, link: u32, code: f64, reason: *const u8, length: u32) {
    // SAFETY: the caller's promise.
    tell(reactor, link, |link| link.close(varint(code), unsafe { bytes(reason, length) }));
}
