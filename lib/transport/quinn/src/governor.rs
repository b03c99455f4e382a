//! Wraps quinn's congestion controllers. Both fill a slow link's queue, where audio waits behind video and nothing can
//! be taken back, so once a queue stands the window is capped at what the link delivers in a round trip and a little.

use std::{
    any::Any,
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

/// The queueing delay that the cap aims at.
fn allowance(round_trip: Duration) -> Duration {
    Duration::from_millis(20).max(round_trip / 4)
}

/// The smallest cap: four packets.
const FLOOR_BYTES: f64 = 6000.0;

/// The cap is lifted when no queue has shown for this long.
const CALM: Duration = Duration::from_secs(5);

/// How long a cap trusts the path's own round trip. A path that grew longer would look like a queue.
const BASE_LIFE: Duration = Duration::from_secs(10);

/// A round in which this share of the bytes was lost has overrun a queue that is too short to show as delay.
const OVERRUN: f64 = 0.2;

/// What was acknowledged in one round trip.
#[derive(Clone, Copy)]
pub struct Round {
    pub end: Instant,
    /// In bytes a second.
    pub rate: f64,
    /// The shortest time that an acknowledgement took, which is the one that the peer delayed least.
    pub round_trip: Duration,
    /// The share of the bytes that was lost.
    pub loss: f64,
}

/// The limit on bytes in flight that keeps the queue short.
#[derive(Clone, Default)]
pub struct Cap {
    /// Absent while no queue stands.
    bytes: Option<f64>,
    /// The round trip without a queue, when it was timed, and the largest cap since.
    base: Option<(Duration, Instant, f64)>,
    /// How many more rounds the cap stays below what the path holds, so that the queue empties and the base can be timed anew.
    timing: u8,
    /// The rate of the last round, if it showed a long queue.
    suspect: Option<f64>,
    queued_at: Option<Instant>,
}

impl Cap {
    pub fn window(&self) -> u64 {
        let share = match self.base {
            Some((base, ..)) if self.timing > 0 => 0.75 * base.div_duration_f64(base + allowance(base)),
            _ => 1.0,
        };
        self.bytes.map_or(u64::MAX, |bytes| (bytes * share).max(FLOOR_BYTES) as u64)
    }

    pub fn review(&mut self, Round { end, rate, round_trip, loss }: Round) {
        let (base, timed_at, peak) = self.base.get_or_insert((round_trip, end, 0.0));
        if self.timing > 0 {
            self.timing -= 1;
            (*base, *timed_at, *peak) = (round_trip, end, 0.0);
            return;
        }
        *base = round_trip.min(*base);
        let (queue, allowance) = (round_trip - *base, allowance(*base));
        let overrun = loss > OVERRUN;
        let span = if overrun { round_trip.div_f64(1.0 - OVERRUN) } else { Duration::MAX };
        let span = span.min(*base + allowance).as_secs_f64();
        let Some(old) = self.bytes else {
            // One such round can be a pause of either end.
            let long = overrun || queue > 2 * allowance;
            self.bytes = self.suspect.filter(|_| long).map(|earlier| rate.max(earlier) * span);
            self.suspect = (long && self.bytes.is_none()).then_some(rate);
            (self.queued_at, *peak) = (Some(end), 0.0);
            return;
        };
        let clear = queue < allowance / 4 && !overrun;
        // Without a long queue the source may be the limit, so a low rate says nothing of the link.
        let bytes = match overrun || queue > allowance {
            true => (rate * span).clamp(old / 2.0, old),
            false => old.max(rate * span * if clear { 1.25 } else { 1.0 }),
        };
        *peak = peak.max(bytes);
        // A delay that outlasts a much smaller cap is somebody else's queue, to which the cap must not give way.
        if bytes < *peak / 2.0 || end - *timed_at > BASE_LIFE {
            self.timing = 2;
        }
        self.queued_at = if clear { self.queued_at } else { Some(end) };
        let calm = self.queued_at.is_some_and(|at| end - at > CALM);
        self.bytes = (!calm).then_some(bytes.max(FLOOR_BYTES / 2.0));
    }
}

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
        let (cap, tally, lifted) = (Cap::default(), Tally::new(now), Arc::default());
        Box::new(Governor { inner, cap, tally, newest_acknowledged: now, lifted })
    }
}

/// The round that is under way. It ends when a packet that was sent within it is acknowledged.
#[derive(Clone, Copy)]
struct Tally {
    start: Instant,
    delivered: u64,
    lost: u64,
    shortest: Duration,
}

impl Tally {
    fn new(start: Instant) -> Self {
        Self { start, delivered: 0, lost: 0, shortest: Duration::MAX }
    }
}

pub struct Governor {
    inner: Box<dyn Controller>,
    cap: Cap,
    tally: Tally,
    /// When the newest of the packets that have been acknowledged was sent.
    pub newest_acknowledged: Instant,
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
    }

    fn on_ack(&mut self, now: Instant, sent: Instant, bytes: u64, app_limited: bool, rtt: &RttEstimator) {
        self.inner.on_ack(now, sent, bytes, app_limited, rtt);
        self.newest_acknowledged = self.newest_acknowledged.max(sent);
        self.tally.delivered += bytes;
        self.tally.shortest = self.tally.shortest.min(now - sent);
    }

    fn on_end_acks(&mut self, now: Instant, in_flight: u64, app_limited: bool, largest: Option<u64>) {
        self.inner.on_end_acks(now, in_flight, app_limited, largest);
        let Tally { start, delivered, lost, shortest } = self.tally;
        if self.newest_acknowledged >= start && delivered > 0 && now > start {
            let rate = delivered as f64 / (now - start).as_secs_f64();
            let loss = lost as f64 / (lost + delivered) as f64;
            self.cap.review(Round { end: now, rate, round_trip: shortest, loss });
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
        if self.lifted.load(Relaxed) { 1 << 33 } else { self.inner.window().min(self.cap.window()) }
    }

    fn clone_box(&self) -> Box<dyn Controller> {
        let (inner, cap, lifted) = (self.inner.clone_box(), self.cap.clone(), self.lifted.clone());
        Box::new(Self { inner, cap, lifted, ..*self })
    }

    fn initial_window(&self) -> u64 {
        self.inner.initial_window()
    }

    fn into_any(self: Box<Self>) -> Box<dyn Any> {
        self
    }
}
