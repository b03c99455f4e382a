use std::time::{Duration, Instant};

use bytes::Bytes;

use crate::{
    governor::{Cap, Round},
    ledger::{Copies, Ledger},
};

/// A bottleneck, fed by a sender whose own controller would keep `offered` bytes in flight.
struct Bottleneck {
    /// In bytes a second.
    rate: f64,
    /// The round trip without a queue, and the longest queue, in seconds.
    base: f64,
    buffer: f64,
    offered: f64,
    cap: Cap,
    now: Instant,
}

impl Bottleneck {
    fn new(rate: f64, base: f64) -> Self {
        Self { rate, base, buffer: 1.0, offered: 1e6, cap: Cap::default(), now: Instant::now() }
    }

    /// Returns the means over that time of the queueing delay in seconds, the link's share in use, and the loss.
    fn run(&mut self, seconds: f64) -> (f64, f64, f64) {
        let (mut time, mut queued, mut delivered, mut sent) = (0.0, 0.0, 0.0, 0.0);
        while time < seconds {
            let flight = self.offered.min(self.cap.window() as f64);
            let carried = flight.min(self.rate * (self.base + self.buffer));
            let took = self.base.max(carried / self.rate);
            let round_trip = Duration::from_secs_f64(took);
            self.now += round_trip;
            self.cap.review(Round {
                end: self.now,
                rate: carried / took,
                round_trip,
                loss: 1.0 - carried / flight,
            });
            (time, delivered, sent) = (time + took, delivered + carried, sent + flight);
            queued += (took - self.base) * took;
        }
        (queued / time, delivered / time / self.rate, 1.0 - delivered / sent)
    }

    /// A handshake shows the round trip of the empty path, and then the load begins.
    fn started(mut self) -> Self {
        let offered = std::mem::replace(&mut self.offered, 100.0);
        self.run(0.5);
        self.offered = offered;
        self
    }
}

#[test]
fn a_slow_link_stays_full_with_a_short_queue() {
    for rate in [250e3, 1e6, 2.5e6] {
        for base in [0.02, 0.04, 0.2] {
            let mut link = Bottleneck::new(rate, base).started();
            link.run(10.0);
            let (queue, used, _) = link.run(120.0);
            assert!(queue < 0.025_f64.max(base / 3.0) && used > 0.97, "{rate} {base}: {queue} {used}");
        }
    }
}

#[test]
fn a_link_with_room_is_not_capped_even_after_a_pause() {
    let mut link = Bottleneck::new(1e8, 0.04).started();
    link.run(10.0);
    link.base = 0.5;
    link.run(0.1);
    link.base = 0.04;
    link.run(0.1);
    assert_eq!(link.cap.window(), u64::MAX);
}

#[test]
fn the_cap_follows_a_link_that_speeds_up_and_is_then_lifted() {
    let mut link = Bottleneck::new(250e3, 0.04).started();
    link.run(20.0);
    (link.rate, link.offered) = (25e6, 500e3);
    link.run(1.0);
    assert!(link.cap.window() > 500_000);
    link.run(6.0);
    assert_eq!(link.cap.window(), u64::MAX);
}

#[test]
fn a_delay_that_is_not_its_own_does_not_starve_the_sender() {
    let mut link = Bottleneck::new(250e3, 0.04).started();
    link.run(5.0);
    link.base = 0.3;
    link.run(5.0);
    let (_, used, _) = link.run(20.0);
    assert!(used > 0.95, "{used}");
}

#[test]
fn a_link_without_a_buffer_is_not_flooded() {
    let mut link = Bottleneck { buffer: 0.002, ..Bottleneck::new(250e3, 0.04) }.started();
    link.run(2.0);
    let (_, used, loss) = link.run(60.0);
    assert!(used > 0.95 && loss < 0.35, "{used} {loss}");
}

#[test]
fn bytes_count_until_their_last_part_is_dropped() {
    let ledger = Ledger::default();
    let mut bytes = ledger.count(Bytes::from_static(&[0; 100]));
    let front = bytes.split_to(40);
    drop(bytes);
    assert_eq!(ledger.unacknowledged(), 100);
    drop(front);
    assert_eq!(ledger.unacknowledged(), 0);
}

#[test]
fn a_receipt_waits_for_a_round_trip_and_for_all_earlier_data_but_no_later() {
    let (mut ledger, asked) = (Ledger::default(), Instant::now() + Duration::from_secs(1));
    let due = |ledger: &mut Ledger, sent| {
        let mut numbers = Vec::new();
        ledger.settle(sent, |number| numbers.push(number));
        numbers
    };
    let early = ledger.count(Bytes::from_static(b"early"));
    ledger.ask(1, asked, true);
    ledger.ask(2, asked, true);
    ledger.ask(3, asked, false);
    let _late = ledger.count(Bytes::from_static(b"late"));
    assert_eq!(due(&mut ledger, asked - Duration::from_millis(1)), []);
    assert_eq!(due(&mut ledger, asked), [3]);
    drop(early);
    assert_eq!(due(&mut ledger, asked), [1, 2]);
    assert!(!ledger.has_receipts());
}

#[test]
fn equal_writes_share_one_copy() {
    let mut copies = Copies::default();
    let [first, other, again] = [[1; 1000], [2; 1000], [1; 1000]].map(|bytes| copies.of(&bytes));
    assert_eq!(first.as_ptr(), again.as_ptr());
    assert_eq!((&first[..], &other[..]), (&[1; 1000][..], &[2; 1000][..]));
}
