//! A limit on bytes in flight that keeps a slow link's queue short. BBR and Cubic both fill that queue, where audio
//! waits behind video and nothing can be taken back. docs/congestion.md gives the rules.

use std::time::{Duration, Instant};

/// The first cap, which is BBR's first window.
const FIRST_BYTES: f64 = 240_000.0;

/// The smallest window: five packets, since a peer may wait for the fourth before it acknowledges them.
pub const FLOOR_BYTES: f64 = 7500.0;

/// How long a queue must stand before the cap is lowered. Jitter does not last so long.
const PATIENCE: Duration = Duration::from_millis(700);

/// A round in which this share of the bytes was lost has overrun a queue that is too short to show as delay.
const OVERRUN: f64 = 0.2;

/// The queueing delay that the cap aims at, in seconds.
fn allowance(round_trip: f64) -> f64 {
    (round_trip / 4.0).max(0.02)
}

/// What was acknowledged in one round trip or more.
#[derive(Clone, Copy)]
pub struct Round {
    pub start: Instant,
    pub end: Instant,
    /// In bytes a second.
    pub rate: f64,
    /// The shortest time that an acknowledgement took, in seconds. It is the one that the peer delayed least.
    pub round_trip: f64,
    /// The share of the bytes that was lost.
    pub loss: f64,
    /// The most bytes that were in flight, and whether that nearly filled the window.
    pub flight: f64,
    pub filled: bool,
}

#[derive(Clone, Copy)]
pub struct Cap {
    bytes: f64,
    /// The largest cap since the last trial.
    peak: f64,
    /// The round trip without a queue.
    base: f64,
    /// How many rounds in a row have shown no queue.
    clear_rounds: u32,
    /// The rounds in a row that have shown a queue, as one with their best figures.
    queued: Option<Round>,
    /// Whether this round keeps less in flight than the path holds, to see if that queue is the sender's own.
    on_trial: bool,
}

impl Cap {
    pub const FIRST: Self = Self {
        bytes: FIRST_BYTES,
        peak: FIRST_BYTES,
        base: f64::MAX,
        clear_rounds: 0,
        queued: None,
        on_trial: false,
    };

    pub fn window(&self) -> u64 {
        let trial = self.queued.filter(|_| self.on_trial).map(|queued| 0.75 * queued.rate * self.base);
        trial.unwrap_or(self.bytes).max(FLOOR_BYTES) as u64
    }

    pub fn review(&mut self, round: Round) {
        if let Some(queued) = self.queued.take_if(|_| self.on_trial) {
            let own =
                queued.loss > OVERRUN || round.round_trip < queued.round_trip - allowance(self.base) / 2.0;
            // A trial may end before the sender's own queue has run empty.
            self.base = if own { self.base.min(round.round_trip) } else { round.round_trip };
            (self.on_trial, self.clear_rounds) = (false, 0);
            self.bytes = if own { self.fitting(queued) } else { self.peak };
            self.peak = self.bytes;
            return;
        }
        self.base = self.base.min(round.round_trip);
        let queue = (round.round_trip - self.base) / allowance(self.base);
        // A sender that is held back by its source is not the cause of a delay, unless that is long or comes with loss.
        let tolerated = if round.filled {
            1.0
        } else if round.loss > 0.0 {
            2.0
        } else {
            10.0
        };
        let clear = queue < 0.5 && round.loss < OVERRUN / 2.0;
        self.clear_rounds = if clear { self.clear_rounds.saturating_add(1) } else { 0 };
        if queue > tolerated || round.loss > OVERRUN {
            self.bear(round);
        } else {
            // A round's fastest packet may have left before the last change, so a queue shows one round late.
            let gain = match self.clear_rounds {
                0 => 0.0,
                1 => 1.125,
                2 | 3 => 1.25,
                _ => 2.0,
            };
            let fitting = if queue < 1.0 && round.loss < OVERRUN / 2.0 { self.fitting(round) } else { 0.0 };
            self.bytes = self.bytes.max(round.flight * gain).max(fitting);
            (self.peak, self.queued) = (self.peak.max(self.bytes), None);
        }
    }

    /// Notes a round with a queue, and lowers the cap if the queue has stood. A large step takes a trial first.
    fn bear(&mut self, round: Round) {
        let Some(earlier) = self.queued else { return self.queued = Some(round) };
        let (rate, loss) = (round.rate.max(earlier.rate), round.loss.min(earlier.loss));
        let queued = Round { rate, loss, round_trip: round.round_trip.min(earlier.round_trip), ..earlier };
        self.queued = Some(queued);
        if round.end - queued.start < PATIENCE {
            return;
        }
        self.on_trial = self.fitting(queued).max(FLOOR_BYTES) < 0.75 * self.peak;
        if !self.on_trial {
            (self.bytes, self.queued) = (self.bytes.min(self.fitting(queued)), None);
        }
    }

    /// What the link delivers in the path's own round trip and the queue that is allowed.
    fn fitting(&self, Round { rate, loss, .. }: Round) -> f64 {
        rate * (self.base + if loss > OVERRUN { self.base / 4.0 } else { allowance(self.base) })
    }
}
