//! The packets of new connections, which wait behind those of the connections that are under way. A handshake's packet
//! can cost a hundred times as much as a later one, so a crowd would otherwise hold up all that is behind it in the socket.

use std::{collections::VecDeque, time::Duration};

/// A connection counts as new for this long.
pub const NEW_FOR: Duration = Duration::from_secs(1);

/// Beyond this many bytes the oldest packets wait no longer.
const MAX_BYTES: usize = 4 << 20;

/// The memory that a waiting packet takes beyond its bytes.
const OVERHEAD_BYTES: usize = 256;

pub struct Backlog<Packet> {
    packets: VecDeque<(usize, Packet)>,
    bytes: usize,
}

impl<Packet> Default for Backlog<Packet> {
    fn default() -> Self {
        Self { packets: VecDeque::new(), bytes: 0 }
    }
}

impl<Packet> Backlog<Packet> {
    pub fn is_empty(&self) -> bool {
        self.packets.is_empty()
    }

    pub fn push(&mut self, length: usize, packet: Packet) {
        self.bytes += length + OVERHEAD_BYTES;
        self.packets.push_back((length, packet));
    }

    /// The oldest packet, while `allowed` has not been counted down to zero or the backlog is too large.
    pub fn pop(&mut self, allowed: &mut usize) -> Option<Packet> {
        let is_due = *allowed > 0 || self.bytes > MAX_BYTES;
        let (length, packet) = is_due.then(|| self.packets.pop_front())??;
        *allowed = allowed.saturating_sub(1);
        self.bytes -= length + OVERHEAD_BYTES;
        Some(packet)
    }
}
