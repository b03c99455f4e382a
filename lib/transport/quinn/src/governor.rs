//! Wraps quinn's congestion controllers, to put a [`Cap`] on their window and to learn what only they are told.

use std::{
    any::Any,
    mem,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

use quinn_proto::{
    Connection, RttEstimator,
    congestion::{BbrConfig, Controller, ControllerFactory, CubicConfig},
};

use crate::cap::{Cap, FLOOR_BYTES, Round};

/// A round lasts at least this long, so that its rate is a mean over many packets.
const ROUND: Duration = Duration::from_millis(100);

#[derive(Clone, Copy)]
pub enum Algorithm {
    Bbr,
    Cubic,
}

impl ControllerFactory for Algorithm {
    fn build(self: Arc<Self>, now: Instant, mtu: u16) -> Box<dyn Controller> {
        let inner = match *self {
            Self::Bbr => Arc::new(BbrConfig::default()).build(now, mtu),
            Self::Cubic => Arc::new(CubicConfig::default()).build(now, mtu),
        };
        let (cap, tally, lifted) = (Cap::FIRST, Tally::new(now), Arc::default());
        Box::new(Governor { inner, cap, tally, newest_acknowledged: now, dry_flight: None, lifted })
    }
}

/// The round that is under way. It ends when a packet that was sent within it is acknowledged.
#[derive(Clone, Copy)]
struct Tally {
    start: Instant,
    delivered: u64,
    lost: u64,
    shortest: Duration,
    /// The most that was in flight, and what the latest ACK frame has taken out of flight.
    flight: u64,
    latest: u64,
}

impl Tally {
    fn new(start: Instant) -> Self {
        Self { start, delivered: 0, lost: 0, shortest: Duration::MAX, flight: 0, latest: 0 }
    }
}

pub struct Governor {
    inner: Box<dyn Controller>,
    cap: Cap,
    tally: Tally,
    /// When the newest of the packets that have been acknowledged was sent.
    pub newest_acknowledged: Instant,
    /// The bytes in flight, if the last acknowledgement found nothing waiting to be sent and nothing has been sent since.
    pub dry_flight: Option<u64>,
    lifted: Arc<AtomicBool>,
}

impl Governor {
    /// A copy of a connection's governor. quinn gives no other way to it.
    pub fn of(connection: &Connection) -> Option<Box<Self>> {
        connection.congestion_state().clone_box().into_any().downcast().ok()
    }

    /// Lifts all limits from the original too. quinn would not send CONNECTION_CLOSE into a full window.
    pub fn lift(&self) {
        self.lifted.store(true, Relaxed);
    }
}

impl Controller for Governor {
    fn on_sent(&mut self, now: Instant, bytes: u64, last_packet: u64) {
        self.inner.on_sent(now, bytes, last_packet);
        self.dry_flight = None;
    }

    fn on_ack(&mut self, now: Instant, sent: Instant, bytes: u64, app_limited: bool, rtt: &RttEstimator) {
        self.inner.on_ack(now, sent, bytes, app_limited, rtt);
        self.newest_acknowledged = self.newest_acknowledged.max(sent);
        self.tally.delivered += bytes;
        self.tally.latest += bytes;
        self.tally.shortest = self.tally.shortest.min(now - sent);
    }

    fn on_end_acks(&mut self, now: Instant, in_flight: u64, app_limited: bool, largest: Option<u64>) {
        self.inner.on_end_acks(now, in_flight, app_limited, largest);
        self.dry_flight = app_limited.then_some(in_flight);
        self.tally.flight = self.tally.flight.max(in_flight + mem::take(&mut self.tally.latest));
        let Tally { start, delivered, lost, shortest, flight, .. } = self.tally;
        if self.newest_acknowledged >= start && delivered > 0 && now - start >= ROUND {
            self.cap.review(Round {
                start,
                end: now,
                rate: delivered as f64 / (now - start).as_secs_f64(),
                round_trip: shortest.as_secs_f64(),
                loss: lost as f64 / (lost + delivered) as f64,
                flight: flight as f64,
                filled: 4 * flight >= 3 * self.window(),
            });
            self.tally = Tally::new(now);
        }
    }

    fn on_congestion_event(&mut self, now: Instant, sent: Instant, persistent: bool, lost: u64) {
        self.inner.on_congestion_event(now, sent, persistent, lost);
        self.tally.lost += lost;
    }

    fn on_mtu_update(&mut self, mtu: u16) {
        self.inner.on_mtu_update(mtu);
    }

    fn window(&self) -> u64 {
        // quinn does not pace a window of more than 32 bits.
        if self.lifted.load(Relaxed) {
            1 << 33
        } else {
            self.inner.window().max(FLOOR_BYTES as u64).min(self.cap.window())
        }
    }

    fn clone_box(&self) -> Box<dyn Controller> {
        Box::new(Self { inner: self.inner.clone_box(), lifted: self.lifted.clone(), ..*self })
    }

    fn initial_window(&self) -> u64 {
        self.inner.initial_window()
    }

    fn into_any(self: Box<Self>) -> Box<dyn Any> {
        self
    }
}
