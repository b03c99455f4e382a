//! What JavaScript has yet to be told. The kinds are numbered as in library.ts.

use std::collections::VecDeque;

#[derive(Clone, Copy)]
pub enum Kind {
    /// A client waits for a verdict. The value is 1 if it has proven its address, which is the text.
    Incoming,
    /// The handshake is done. The text is the ALPN.
    Connected,
    /// The value is the application's code, or -1. The text is the reason.
    Closed,
    /// The peer has opened a stream, allows another, or has sent a datagram.
    Offered,
    Readable,
    /// The stream has taken the rest of a write.
    Written,
    /// The peer has sent STOP_SENDING, whose code is the value.
    Stopped,
    /// Few enough bytes are unacknowledged.
    Drained,
    /// The value is the number of a receipt that is due.
    Receipt,
}

/// An event as JavaScript reads it: kind, link, stream and value.
pub type Record = [f64; 4];

/// Events in order. The texts of those that have one are in a queue of their own.
#[derive(Default)]
pub struct Events {
    pub records: VecDeque<Record>,
    pub texts: VecDeque<String>,
}

impl Events {
    /// Adds an event, unless it repeats the last, as each packet of a large Object would.
    pub fn push(&mut self, kind: Kind, link: u32, stream: u64, value: f64) {
        let record = [f64::from(kind as u8), f64::from(link), stream as f64, value];
        if self.records.back() != Some(&record) {
            self.records.push_back(record);
        }
    }

    pub fn push_text(&mut self, kind: Kind, link: u32, value: f64, text: String) {
        self.records.push_back([f64::from(kind as u8), f64::from(link), 0.0, value]);
        self.texts.push_back(text);
    }
}
