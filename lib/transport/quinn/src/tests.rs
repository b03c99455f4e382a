use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use bytes::Bytes;
use quinn_proto::congestion::ControllerFactory;

use crate::{
    backlog::Backlog,
    cap::{Cap, Round},
    governor::Algorithm,
    key_exchange,
    ledger::{Copies, Ledger},
};

/// A link, fed by a source that would keep `offered` bytes in flight. Times are in seconds.
struct Link {
    rate: f64,
    /// The round trip without a queue, the longest queue, and the most that is added at random to a round.
    base: f64,
    buffer: f64,
    jitter: f64,
    offered: f64,
    cap: Cap,
    now: Instant,
    seed: u64,
}

impl Link {
    /// A handshake has shown the round trip of the empty path.
    fn new(rate: f64, base: f64) -> Self {
        let now = Instant::now();
        let mut link =
            Self { rate, base, buffer: 1.0, jitter: 0.0, offered: 100.0, cap: Cap::FIRST, now, seed: 1 };
        link.run(0.3);
        Self { offered: 1e9, ..link }
    }

    /// Returns the means over that time of the queueing delay, the link's share in use, and the loss.
    fn run(&mut self, seconds: f64) -> (f64, f64, f64) {
        let (mut time, mut queued, mut delivered, mut lost) = (0.0, 0.0, 0.0, 0.0);
        while time < seconds {
            self.seed = self.seed * 48_271 % 0x7fff_ffff;
            let base = self.base + self.jitter * self.seed as f64 / f64::from(0x7fff_ffff);
            let window = self.cap.window() as f64;
            let flight = self.offered.min(window);
            let carried = flight.min(self.rate * (base + self.buffer));
            let round_trip = base.max(carried / self.rate);
            let (rate, loss, took) = (carried / round_trip, 1.0 - carried / flight, round_trip.max(0.1));
            let start = self.now;
            self.now += Duration::from_secs_f64(took);
            let filled = flight >= 0.75 * window;
            self.cap.review(Round { start, end: self.now, rate, round_trip, loss, flight, filled });
            (time, delivered, lost) = (time + took, delivered + rate * took, lost + loss * took);
            queued += (round_trip - base) * took;
        }
        (queued / time, delivered / time / self.rate, lost / time)
    }
}

#[test]
fn a_slow_link_stays_full_with_a_short_queue() {
    for rate in [250e3, 1e6, 25e6] {
        for base in [0.03, 0.04, 0.2] {
            let mut link = Link::new(rate, base);
            link.run(10.0);
            let (queue, used, _) = link.run(120.0);
            assert!(queue < 0.025_f64.max(base / 3.0) && used > 0.97, "{rate} {base}: {queue} {used}");
        }
    }
}

#[test]
fn jitter_and_delay_spikes_leave_a_live_source_its_window() {
    let mut link = Link { offered: 20e3, jitter: 0.15, ..Link::new(1e8, 0.08) };
    for _ in 0..100 {
        link.run(5.0);
        link.base = 0.5;
        link.run(0.4);
        link.base = 0.08;
        assert_eq!(link.cap.window(), Cap::FIRST.window());
    }
}

#[test]
fn a_jittery_link_is_kept_busy() {
    let mut link = Link { jitter: 0.08, ..Link::new(2.5e6, 0.08) };
    let (_, used, _) = link.run(300.0);
    assert!(used > 0.9, "{used}");
}

#[test]
fn the_cap_follows_a_link_that_speeds_up_and_slows_down() {
    let mut link = Link::new(250e3, 0.04);
    link.run(20.0);
    link.rate = 25e6;
    link.run(1.0);
    assert!(link.cap.window() > 1_000_000);
    link.rate = 250e3;
    link.run(5.0);
    assert!(link.run(5.0).0 < 0.025);
}

#[test]
fn a_delay_that_is_not_its_own_does_not_starve_the_sender() {
    for longer in [0.07, 0.3] {
        let mut link = Link::new(250e3, 0.04);
        link.run(10.0);
        link.base = longer;
        link.run(5.0);
        let (_, used, _) = link.run(20.0);
        assert!(used > 0.95, "{longer}: {used}");
    }
}

#[test]
fn a_link_without_a_buffer_is_not_flooded() {
    let mut link = Link { buffer: 0.002, ..Link::new(250e3, 0.04) };
    link.run(2.0);
    let (_, used, loss) = link.run(60.0);
    assert!(used > 0.95 && loss < 0.25, "{used} {loss}");
}

#[test]
fn bytes_that_have_arrived_behind_a_hole_do_not_count() {
    let mut ledger = Ledger::default();
    let _kept = ledger.count(Bytes::from_static(&[0; 100]));
    ledger.set_in_flight(10);
    let _later = ledger.count(Bytes::from_static(&[0; 5]));
    assert_eq!(ledger.unacknowledged(), 15);
}

#[test]
fn bytes_count_until_their_last_part_is_dropped() {
    let mut ledger = Ledger::default();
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

#[test]
fn new_packets_leave_in_order_and_no_more_than_allowed_until_they_take_four_mebibytes() {
    for (length, kept) in [(0, 16_384), (1792, 2048), (65_280, 64)] {
        let (mut backlog, mut left) = (Backlog::default(), Vec::new());
        for number in 0..100_000 {
            backlog.push(number, length);
            left.extend(std::iter::from_fn(|| backlog.pop(&mut 0)));
        }
        let mut allowed = 3;
        left.extend(std::iter::from_fn(|| backlog.pop(&mut allowed)));
        assert_eq!(left, Vec::from_iter(0..100_000 - kept + 3));
    }
}

#[test]
fn only_the_first_supported_key_exchange_that_a_client_names_is_usable() {
    use rustls::{NamedGroup::*, ProtocolVersion::TLSv1_3};
    for (offered, usable) in [
        (&[Unknown(0x0a0a), X25519MLKEM768, X25519][..], &[X25519MLKEM768][..]),
        (&[X25519, secp384r1, X25519MLKEM768], &[X25519]),
        (&[X448, secp256r1, X25519], &[secp256r1]),
        (&[X448], &[]),
    ] {
        key_exchange::choose(offered);
        let groups = key_exchange::groups().into_iter().filter(|group| group.usable_for_version(TLSv1_3));
        assert_eq!(Vec::from_iter(groups.map(|group| group.name())), usable);
    }
}

#[test]
fn a_crowd_has_no_two_connection_ids_alike() {
    let mut ids = crate::config::connection_ids();
    let distinct: std::collections::HashSet<_> = (0..100_000).map(|_| ids.generate_cid()).collect();
    assert_eq!(distinct.len(), 100_000);
}

#[test]
fn after_any_loss_the_window_has_room_for_the_packets_that_draw_an_acknowledgement() {
    for algorithm in [Algorithm::Bbr, Algorithm::Cubic] {
        let start = Instant::now();
        let mut governor = Arc::new(algorithm).build(start, 1452);
        for second in 1..50 {
            let now = start + Duration::from_secs(second);
            governor.on_congestion_event(now, now, true, 1452);
        }
        assert!(governor.window() > 4 * 1452);
    }
}
