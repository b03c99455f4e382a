//! The order in which the packets of new connections have their turn. A handshake's packet costs far more than a later
//! one, so a crowd would otherwise hold up the running connections' packets that are behind it in the socket.

use std::{collections::VecDeque, time::Duration};

/// A connection counts as new for this long.
pub const NEW_FOR: Duration = Duration::from_secs(1);

/// Beyond this many bytes the oldest packets wait no longer.
const MAX_BYTES: usize = 4 << 20;

/// The memory that a waiting packet takes beyond its bytes.
const OVERHEAD_BYTES: usize = 256;

/// Each link keeps its packets itself, so that none overtakes another when the link is no longer new.
#[derive(Default)]
pub struct Backlog {
    /// The link and the length of each packet, oldest first.
    packets: VecDeque<(u32, usize)>,
    bytes: usize,
}

impl Backlog {
    pub fn is_empty(&self) -> bool {
        self.packets.is_empty()
    }

    pub fn push(&mut self, link: u32, length: usize) {
        self.bytes += length + OVERHEAD_BYTES;
        self.packets.push_back((link, length));
    }

    /// The link of the oldest packet, while `allowed` has not been counted down to zero or the backlog is too large.
    pub fn pop(&mut self, allowed: &mut usize) -> Option<u32> {
        let is_due = *allowed > 0 || self.bytes > MAX_BYTES;
        let (link, length) = is_due.then(|| self.packets.pop_front())??;
        *allowed = allowed.saturating_sub(1);
        self.bytes -= length + OVERHEAD_BYTES;
        Some(link)
    }
}
