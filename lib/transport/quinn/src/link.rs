//! One QUIC connection.

use std::{
    collections::VecDeque,
    time::{Duration, Instant},
};

use bytes::{Buf, Bytes};
use quinn_proto::{
    Connection, ConnectionError, ConnectionEvent, ConnectionHandle, Dir, Event, ReadError, Side, StreamEvent,
    StreamId, VarInt, crypto::rustls::HandshakeData,
};
use rustc_hash::FxHashMap;

use crate::{
    events::{Events, Kind},
    governor::Governor,
    ledger::Ledger,
};

/// A write is counted in pieces of a sixteenth of the congestion window, and of at least this size.
const PIECE_BYTES: usize = 1200;

/// The peer's stream credit grows by this factor when it has half of it open, or has opened that many within a second.
const CREDIT_GROWTH: u64 = 4;

pub struct Link {
    pub id: u32,
    pub handle: ConnectionHandle,
    pub connection: Connection,
    /// When it was accepted.
    pub since: Instant,
    /// The packets that quinn has yet to be given, oldest first.
    pub arrived: VecDeque<ConnectionEvent>,
    /// Whether it is queued to be driven.
    pub queued: bool,
    /// Its entry among the engine's timers.
    pub deadline: Option<Instant>,
    /// JavaScript is to be told when at most so many bytes are unacknowledged.
    pub watched: Option<usize>,
    /// Whether a stream has been written to since the last packet left.
    pub has_written: bool,
    ledger: Ledger,
    /// What flow control has held back of each stream's last write.
    held: FxHashMap<StreamId, Bytes>,
    /// The room for datagrams while none waits.
    datagram_space: usize,
    accepted_bidi: u64,
    /// When the count of lately accepted streams began, and the count.
    churn: (Instant, u64),
}

impl Link {
    pub fn new(id: u32, handle: ConnectionHandle, mut connection: Connection, now: Instant) -> Self {
        let datagram_space = connection.datagrams().send_buffer_space();
        let (ledger, held) = Default::default();
        let (queued, deadline, watched) = Default::default();
        Self {
            id,
            handle,
            connection,
            since: now,
            arrived: VecDeque::new(),
            queued,
            deadline,
            watched,
            has_written: false,
            ledger,
            held,
            datagram_space,
            accepted_bidi: 0,
            churn: (now, 0),
        }
    }

    /// Gives quinn up to `count` of the packets that have arrived.
    pub fn take_in(&mut self, count: usize) {
        for event in self.arrived.drain(..count.min(self.arrived.len())) {
            self.connection.handle_event(event);
        }
        if self.arrived.is_empty() {
            self.arrived.shrink_to(1);
        }
    }

    pub fn open(&mut self, dir: Dir, order: i32) -> Option<StreamId> {
        let id = self.connection.streams().open(dir)?;
        self.connection.send_stream(id).set_priority(order).ok();
        Some(id)
    }

    pub fn accept(&mut self, dir: Dir, events: &mut Events) -> Option<StreamId> {
        let id = self.connection.streams().accept(dir)?;
        let (now, (since, count)) = (Instant::now(), self.churn);
        self.churn = if now - since > Duration::from_secs(1) { (now, 1) } else { (since, count + 1) };
        if dir == Dir::Bi {
            self.accepted_bidi += 1;
            if let Ok(Some(code)) = self.connection.send_stream(id).stopped() {
                self.stopped(id, code, events);
            }
        }
        Some(id)
    }

    fn grow_credit(&mut self, dir: Dir, most: u64) {
        let credit = self.connection.max_concurrent_streams(dir);
        let demand = self.connection.streams().remote_open_streams(dir).max(self.churn.1);
        if credit < most && 2 * demand > credit {
            let grown = VarInt::from_u64(most.min(credit * CREDIT_GROWTH)).unwrap_or_default();
            self.connection.set_max_concurrent_streams(dir, grown);
        }
    }

    /// Returns whether the stream has taken all. If not, `Written` or `Stopped` follows.
    pub fn write(&mut self, id: StreamId, mut bytes: Bytes) -> bool {
        let piece_bytes = PIECE_BYTES.max(self.connection.congestion_state().window() as usize / 16);
        self.has_written = true;
        while !bytes.is_empty() {
            let piece = self.ledger.count(bytes.slice(..bytes.len().min(piece_bytes)));
            let Ok(written) = self.connection.send_stream(id).write_chunks(&mut [piece]) else {
                self.held.insert(id, bytes);
                return false;
            };
            bytes.advance(written.bytes);
        }
        true
    }

    pub fn reset(&mut self, id: StreamId, code: VarInt) {
        self.held.remove(&id);
        self.connection.send_stream(id).reset(code).ok();
    }

    pub fn stop(&mut self, id: StreamId, code: VarInt) {
        let mut stream = self.connection.recv_stream(id);
        // Stopping a stream that has been reset would return its flow control credit a second time.
        if stream.received_reset() == Ok(None) {
            stream.stop(code).ok();
        }
    }

    /// Fills `buffer` with what has arrived, and returns how much. That is 0 at the stream's end.
    pub fn read(&mut self, id: StreamId, buffer: &mut [u8]) -> Result<usize, ReadError> {
        let mut stream = self.connection.recv_stream(id);
        // quinn forgets a stream whose end it has shown, even if that was along with its last bytes.
        let Ok(mut chunks) = stream.read(true) else { return Ok(0) };
        let mut length = 0;
        while let Some(free) = buffer.get_mut(length..).filter(|free| !free.is_empty()) {
            match chunks.next(free.len()) {
                Ok(Some(chunk)) => length += copy(&chunk.bytes, free),
                Err(error) if length == 0 => return Err(error),
                _ => break,
            }
        }
        Ok(length)
    }

    /// The bytes of streams that the peer does not have yet, and of datagrams that wait to be sent.
    pub fn unacknowledged(&mut self) -> usize {
        self.ledger.unacknowledged() + self.datagram_space - self.connection.datagrams().send_buffer_space()
    }

    pub fn ask_receipt(&mut self, number: u32, behind_data: bool) {
        self.ledger.ask(number, Instant::now(), behind_data);
        self.connection.ping();
    }

    pub fn close(&mut self, code: VarInt, reason: &[u8]) {
        Governor::of(&self.connection).inspect(|governor| governor.lift());
        self.connection.close(Instant::now(), code, Bytes::copy_from_slice(reason));
    }

    /// Acts on what quinn has to tell, and passes on what JavaScript needs.
    pub fn report(&mut self, max_streams: u32, events: &mut Events) {
        let link = self.id;
        while let Some(event) = self.connection.poll() {
            match event {
                Event::Connected => {
                    events.push_text(Kind::Connected, link, 0.0, self.protocol().unwrap_or_default())
                }
                Event::ConnectionLost { reason } => {
                    Governor::of(&self.connection).inspect(|governor| governor.lift());
                    report_loss(link, &reason, events);
                }
                Event::Stream(StreamEvent::Opened { dir }) => {
                    self.grow_credit(dir, max_streams.into());
                    events.push(Kind::Offered, link, 0, 0.0);
                }
                Event::DatagramReceived | Event::Stream(StreamEvent::Available { .. }) => {
                    events.push(Kind::Offered, link, 0, 0.0);
                }
                Event::Stream(StreamEvent::Readable { id }) => {
                    events.push(Kind::Readable, link, id.into(), 0.0)
                }
                Event::Stream(StreamEvent::Writable { id }) => {
                    let written = self.held.remove(&id).is_some_and(|rest| self.write(id, rest));
                    if written {
                        events.push(Kind::Written, link, id.into(), 0.0);
                    }
                }
                Event::Stream(StreamEvent::Stopped { id, error_code }) => {
                    self.stopped(id, error_code, events)
                }
                _ => {}
            }
        }
        if self.ledger.has_receipts()
            && let Some(governor) = Governor::of(&self.connection)
        {
            let give = |number: u32| events.push(Kind::Receipt, link, 0, number.into());
            self.ledger.settle(governor.newest_acknowledged, give);
        }
    }

    /// Tells JavaScript if the bytes that it waits for have left.
    pub fn report_drain(&mut self, events: &mut Events) {
        let Some(bytes) = self.watched else { return };
        if !self.has_written
            && let Some(flight) = Governor::of(&self.connection).and_then(|governor| governor.dry_flight)
        {
            self.ledger.set_in_flight(flight as usize);
        }
        if self.unacknowledged() <= bytes {
            self.watched = None;
            events.push(Kind::Drained, self.id, 0, 0.0);
        }
    }

    /// Answers STOP_SENDING with a reset (RFC 9000, section 3.5). A stream that has yet to be accepted gets it then.
    fn stopped(&mut self, id: StreamId, code: VarInt, events: &mut Events) {
        if id.initiator() == Side::Server || id.index() < self.accepted_bidi {
            self.reset(id, code);
            events.push(Kind::Stopped, self.id, id.into(), code.into_inner() as f64);
        }
    }

    fn protocol(&self) -> Option<String> {
        let data = self.connection.crypto_session().handshake_data()?.downcast::<HandshakeData>().ok()?;
        String::from_utf8(data.protocol?).ok()
    }
}

pub fn report_loss(link: u32, error: &ConnectionError, events: &mut Events) {
    let (code, reason) = match error {
        ConnectionError::ApplicationClosed(close) => {
            (close.error_code.into_inner() as f64, String::from_utf8_lossy(&close.reason).into_owned())
        }
        other => (-1.0, other.to_string()),
    };
    events.push_text(Kind::Closed, link, code, reason);
}

/// Copies as much as fits, and returns how much.
pub fn copy(mut from: &[u8], to: &mut [u8]) -> usize {
    std::io::Read::read(&mut from, to).unwrap_or(0)
}
