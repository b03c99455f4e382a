//! Accounts for the bytes that streams have taken. quinn does not say what has been acknowledged, but it drops a
//! buffer when the peer has all of it or its stream is reset, so each buffer is counted until it is dropped.

use std::{
    collections::VecDeque,
    sync::{
        Arc, Weak,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    time::Instant,
};

use bytes::Bytes;

/// How many of the latest writes are remembered.
const REMEMBERED: usize = 8;

/// Copies of the latest writes. A relay writes one Object to many streams in a row, and they share one copy.
#[derive(Default)]
pub struct Copies(VecDeque<Bytes>);

impl Copies {
    pub fn of(&mut self, bytes: &[u8]) -> Bytes {
        if let Some(copy) = self.0.iter().find(|copy| *copy == bytes) {
            return copy.clone();
        }
        let copy = Bytes::copy_from_slice(bytes);
        self.0.truncate(REMEMBERED - 1);
        self.0.push_front(copy.clone());
        copy
    }
}

/// The time between two receipts. It lives as long as a buffer that was written in it, and holds the ledger's total.
#[derive(Default)]
struct Epoch(Arc<AtomicUsize>);

struct Counted(Bytes, Arc<Epoch>);

impl AsRef<[u8]> for Counted {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

impl Drop for Counted {
    fn drop(&mut self) {
        self.1.0.fetch_sub(self.0.len(), Relaxed);
    }
}

struct Receipt {
    number: u32,
    asked: Instant,
    /// Absent if it does not wait behind data.
    epoch: Option<Weak<Epoch>>,
}

/// One connection's account.
#[derive(Default)]
pub struct Ledger {
    epoch: Arc<Epoch>,
    receipts: Vec<Receipt>,
    /// The bytes that were last known to be in flight, and those counted since.
    at_most: usize,
}

impl Ledger {
    pub fn unacknowledged(&self) -> usize {
        self.epoch.0.load(Relaxed).min(self.at_most)
    }

    /// All else has arrived. quinn keeps a stream's buffers until every byte before them is acknowledged too.
    pub fn set_in_flight(&mut self, bytes: usize) {
        self.at_most = bytes;
    }

    /// The same bytes, counted until they are dropped.
    pub fn count(&mut self, bytes: Bytes) -> Bytes {
        self.at_most = self.at_most.saturating_add(bytes.len());
        self.epoch.0.fetch_add(bytes.len(), Relaxed);
        Bytes::from_owner(Counted(bytes, self.epoch.clone()))
    }

    /// Notes a receipt, which takes a round trip and may also wait for all that has been counted so far.
    pub fn ask(&mut self, number: u32, asked: Instant, behind_data: bool) {
        let epoch = behind_data.then(|| Arc::downgrade(&self.epoch));
        if behind_data {
            self.epoch = Arc::new(Epoch(self.epoch.0.clone()));
        }
        self.receipts.push(Receipt { number, asked, epoch });
    }

    pub fn has_receipts(&self) -> bool {
        !self.receipts.is_empty()
    }

    /// Gives out the receipts that are due, now that a packet which left at `sent` has been acknowledged.
    pub fn settle(&mut self, sent: Instant, mut give: impl FnMut(u32)) {
        let mut data_waits = false;
        self.receipts.retain(|Receipt { number, asked, epoch }| {
            data_waits |= epoch.as_ref().is_some_and(|epoch| epoch.strong_count() > 0);
            let waits = *asked > sent || (data_waits && epoch.is_some());
            if !waits {
                give(*number);
            }
            waits
        });
    }
}
