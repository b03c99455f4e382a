//! One port's connections: which packet is whose, what each has to send, and when each must be looked at.

use std::{
    collections::BTreeSet,
    mem,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::Arc,
    time::{Duration, Instant},
};

use bytes::BytesMut;
use quinn_proto::{
    ConnectionHandle, DatagramEvent, EcnCodepoint, Endpoint, EndpointEvent, Incoming, ServerConfig,
    crypto::rustls::QuicServerConfig,
};
use quinn_udp::RecvMeta;
use rustc_hash::FxHashMap;

use crate::{
    backlog::{Backlog, NEW_FOR},
    config,
    events::{Events, Kind},
    governor::Algorithm,
    ledger::Copies,
    link::{Link, report_loss},
    sockets::Sockets,
};

/// How long to wait when the kernel has no room for more packets.
const FULL_PAUSE: Duration = Duration::from_millis(1);

/// How many packets of new links are dealt with after each read: when the sockets have more, and when they are empty.
const NEW_PACKETS: (usize, usize) = (1, 8);

pub enum Verdict {
    Accept,
    /// The client must first prove its address.
    Retry,
    Refuse,
}

/// What links share, and a call on one of them may use.
#[derive(Default)]
pub struct Common {
    pub events: Events,
    pub copies: Copies,
}

#[derive(Default)]
pub struct Engine {
    pub sockets: Sockets,
    pub common: Common,
    /// Absent until there is a certificate.
    server: Option<(Endpoint, ServerConfig)>,
    /// The clients that wait for a verdict. They and the links are numbered here, since quinn reuses its handles.
    incoming: FxHashMap<u32, Incoming>,
    links: FxHashMap<u32, Box<Link>>,
    ids: FxHashMap<ConnectionHandle, u32>,
    last_id: u32,
    /// How many streams of each direction a peer may come to have open.
    max_streams: u32,
    /// The links that may have something to send or to report.
    queue: Vec<u32>,
    timers: BTreeSet<(Instant, u32)>,
    backlog: Backlog,
    packets: Vec<(RecvMeta, BytesMut)>,
    buffer: Vec<u8>,
}

impl Engine {
    /// Begins to serve. After the first call only `tls` has an effect, on new clients.
    pub fn configure(&mut self, tls: Arc<QuicServerConfig>, algorithm: Algorithm, max_streams: u32) {
        let (endpoint, server) = self.server.get_or_insert_with(|| {
            self.max_streams = max_streams;
            let endpoint = Endpoint::new(config::endpoint(), None, !self.sockets.may_fragment(), None);
            (endpoint, config::server(tls.clone(), algorithm, max_streams))
        });
        server.crypto = tls;
        endpoint.set_server_config(Some(Arc::new(server.clone())));
    }

    /// How many links there are, with those that have closed but still answer a peer that has not heard so.
    pub fn link_count(&self) -> usize {
        self.links.len()
    }

    /// When `serve` must be called at the latest.
    pub fn deadline(&self, now: Instant) -> Option<Instant> {
        let timer = self.timers.first().map(|(at, _)| *at);
        let pause = self.sockets.is_full().then(|| now + FULL_PAUSE);
        [timer, pause, self.has_packets().then_some(now)].into_iter().flatten().min()
    }

    /// Whether `serve` may have packets to deal with.
    pub fn has_packets(&self) -> bool {
        self.sockets.is_readable() || !self.backlog.is_empty()
    }

    /// Calls `act` on a link, which is then queued to be driven. A panic in quinn costs that link and no other.
    pub fn with_link<T>(&mut self, id: u32, act: impl FnOnce(&mut Link, &mut Common) -> T) -> Option<T> {
        let link = self.links.get_mut(&id)?;
        if !mem::replace(&mut link.queued, true) {
            self.queue.push(id);
        }
        let result = catch_unwind(AssertUnwindSafe(|| act(link, &mut self.common)));
        result.map_err(|_| self.abandon(id)).ok()
    }

    /// Reads a batch of packets, and runs the timers that are due.
    pub fn serve(&mut self, now: Instant) {
        let mut packets = mem::take(&mut self.packets);
        self.sockets.receive(&mut packets);
        for (meta, packet) in packets.drain(..) {
            catch_unwind(AssertUnwindSafe(|| self.route(now, &meta, packet))).ok();
        }
        self.packets = packets;
        let mut allowed = if self.sockets.is_readable() { NEW_PACKETS.0 } else { NEW_PACKETS.1 };
        while let Some(id) = self.backlog.pop(&mut allowed) {
            match self.links.get(&id) {
                Some(link) if !link.arrived.is_empty() => _ = self.with_link(id, |link, _| link.take_in(1)),
                // The link has gone, or has had its packet with a later one.
                _ => allowed += 1,
            }
        }
        while let Some(&(_, id)) = self.timers.first().filter(|(at, _)| *at <= now) {
            self.timers.pop_first();
            self.with_link(id, |link, _| {
                link.deadline = None;
                link.connection.handle_timeout(now);
            });
        }
    }

    fn route(&mut self, now: Instant, meta: &RecvMeta, packet: BytesMut) {
        let Some((endpoint, _)) = &mut self.server else { return };
        let ecn = meta.ecn.and_then(|ecn| EcnCodepoint::from_bits(ecn as u8));
        let length = packet.len();
        self.buffer.clear();
        match endpoint.handle(now, meta.addr, meta.dst_ip, ecn, packet, &mut self.buffer) {
            Some(DatagramEvent::ConnectionEvent(handle, event)) => {
                let Some(&id) = self.ids.get(&handle) else { return };
                let Some(link) = self.links.get_mut(&id) else { return };
                link.arrived.push_back(event);
                if now - link.since < NEW_FOR {
                    self.backlog.push(id, length);
                } else {
                    self.with_link(id, |link, _| link.take_in(usize::MAX));
                }
            }
            Some(DatagramEvent::NewConnection(incoming)) => {
                let id = self.new_id();
                let proven = f64::from(incoming.remote_address_validated());
                self.common.events.push_text(Kind::Incoming, id, proven, meta.addr.ip().to_string());
                self.incoming.insert(id, incoming);
            }
            Some(DatagramEvent::Response(transmit)) => self.sockets.send(transmit, &self.buffer),
            None => {}
        }
    }

    fn new_id(&mut self) -> u32 {
        loop {
            self.last_id = self.last_id.wrapping_add(1);
            if !self.links.contains_key(&self.last_id) {
                return self.last_id;
            }
        }
    }

    /// Answers a client that waits. One that is accepted is then reported as `Connected` or as `Closed`.
    pub fn answer(&mut self, id: u32, verdict: Verdict) {
        if catch_unwind(AssertUnwindSafe(|| self.try_answer(id, verdict))).is_err() {
            self.abandon(id);
        }
    }

    fn try_answer(&mut self, id: u32, verdict: Verdict) {
        let (Some((endpoint, _)), Some(incoming)) = (&mut self.server, self.incoming.remove(&id)) else {
            return;
        };
        let (now, buffer) = (Instant::now(), &mut self.buffer);
        buffer.clear();
        let response = match verdict {
            Verdict::Refuse => Some(endpoint.refuse(incoming, buffer)),
            Verdict::Retry => {
                endpoint.retry(incoming, buffer).map_err(|error| endpoint.ignore(error.into_incoming())).ok()
            }
            Verdict::Accept => match endpoint.accept(incoming, now, buffer, None) {
                Ok((handle, connection)) => {
                    self.ids.insert(handle, id);
                    self.links.insert(id, Box::new(Link::new(id, handle, connection, now)));
                    self.with_link(id, |_, _| None).flatten()
                }
                Err(error) => {
                    report_loss(id, &error.cause, &mut self.common.events);
                    error.response
                }
            },
        };
        if let Some(transmit) = response {
            self.sockets.send(transmit, &self.buffer);
        }
    }

    /// Has each queued link report and send what it has. Those that find the kernel's buffer full stay queued.
    pub fn drive_queue(&mut self) {
        self.sockets.resume();
        let mut queue = mem::take(&mut self.queue);
        for id in queue.drain(..) {
            if catch_unwind(AssertUnwindSafe(|| self.drive(id))).is_err() {
                self.abandon(id);
            }
        }
        if self.queue.is_empty() {
            self.queue = queue;
        }
    }

    fn drive(&mut self, id: u32) {
        let (Some((endpoint, _)), Some(link)) = (&mut self.server, self.links.get_mut(&id)) else { return };
        while let Some(event) = link.connection.poll_endpoint_events() {
            // The endpoint learns of a link's end in `remove`.
            if !event.is_drained()
                && let Some(answer) = endpoint.handle_event(link.handle, event)
            {
                link.connection.handle_event(answer);
            }
        }
        link.report(self.max_streams, &mut self.common.events);
        let (now, segments) = (Instant::now(), self.sockets.max_segments());
        while !self.sockets.is_full() {
            self.buffer.clear();
            let Some(transmit) = link.connection.poll_transmit(now, segments, &mut self.buffer) else {
                break;
            };
            self.sockets.send(transmit, &self.buffer);
            link.has_written = false;
        }
        link.report_drain(&mut self.common.events);
        link.queued = self.sockets.is_full();
        if link.queued {
            self.queue.push(id);
        }
        let deadline = link.connection.poll_timeout();
        if deadline != link.deadline {
            mem::replace(&mut link.deadline, deadline).map(|at| self.timers.remove(&(at, id)));
            self.timers.extend(deadline.map(|at| (at, id)));
        }
        if link.connection.is_drained() {
            link.report(self.max_streams, &mut self.common.events);
            self.remove(id);
        }
    }

    fn abandon(&mut self, id: u32) {
        self.common.events.push_text(Kind::Closed, id, -1.0, "an internal error in QUIC".into());
        self.remove(id);
    }

    fn remove(&mut self, id: u32) {
        let (Some((endpoint, _)), Some(link)) = (&mut self.server, self.links.remove(&id)) else { return };
        link.deadline.map(|at| self.timers.remove(&(at, id)));
        self.ids.remove(&link.handle);
        endpoint.handle_event(link.handle, EndpointEvent::drained());
    }
}
