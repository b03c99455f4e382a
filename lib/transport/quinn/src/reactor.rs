//! Shares an engine between JavaScript's thread, which makes short calls, and a thread that waits for the network.

use std::{
    io, mem,
    net::ToSocketAddrs,
    time::{Duration, Instant},
};

use mio::{Poll, Token, Waker};
use parking_lot::Mutex;

use crate::engine::Engine;

/// While JavaScript is too busy to wait, its flushes read the sockets this often.
const STALE: Duration = Duration::from_millis(2);

/// Such a flush reads for at most this long. A count would not do, since a handshake's packets cost far more than others.
const BUSY_READ: Duration = Duration::from_millis(3);

pub struct State {
    pub engine: Engine,
    /// When the thread in `wait` will wake by itself. Absent while it does not sleep.
    wakes_at: Option<Instant>,
    served_at: Instant,
    halted: bool,
}

pub struct Reactor {
    pub state: Mutex<State>,
    poll: Mutex<(Poll, mio::Events)>,
    waker: Waker,
}

impl Reactor {
    pub fn new() -> io::Result<Self> {
        let poll = Poll::new()?;
        let waker = Waker::new(poll.registry(), Token(usize::MAX))?;
        let state =
            State { engine: Engine::default(), wakes_at: None, served_at: Instant::now(), halted: false };
        Ok(Self { state: state.into(), poll: (poll, mio::Events::with_capacity(4)).into(), waker })
    }

    /// Adds a socket and returns its port. It must come before the first `wait`.
    pub fn bind(&self, host: &str, port: u16, join: bool) -> io::Result<u16> {
        let address = (host, port).to_socket_addrs()?.next().ok_or(io::ErrorKind::AddrNotAvailable)?;
        let poll = self.poll.lock();
        self.state.lock().engine.sockets.bind(poll.0.registry(), address, join)
    }

    /// Serves the network until there are events. Acknowledgements, losses and timers never wake JavaScript.
    pub fn wait(&self, longest: Duration) {
        let (poll, ready) = &mut *self.poll.lock();
        let end = Instant::now() + longest;
        loop {
            let mut state = self.state.lock();
            let now = Instant::now();
            (state.wakes_at, state.served_at) = (None, now);
            ready.iter().for_each(|event| state.engine.sockets.set_readable(Some(event.token())));
            ready.clear();
            state.engine.serve(now);
            state.engine.drive_queue();
            if !state.engine.common.events.records.is_empty() || mem::take(&mut state.halted) || now >= end {
                return;
            }
            let wakes_at = state.engine.deadline(now).map_or(end, |at| at.min(end));
            state.wakes_at = Some(wakes_at);
            drop(state);
            poll.poll(ready, Some(wakes_at.saturating_duration_since(Instant::now()))).ok();
        }
    }

    /// Sends what JavaScript's calls have queued.
    pub fn flush(&self) {
        let mut state = self.state.lock();
        state.engine.drive_queue();
        let now = Instant::now();
        match state.wakes_at {
            Some(at) if state.engine.deadline(now).is_some_and(|deadline| deadline < at) => {
                state.wakes_at = Some(now);
                drop(state);
                self.waker.wake().ok();
            }
            None if now - state.served_at >= STALE => {
                state.served_at = now;
                state.engine.sockets.set_readable(None);
                while state.engine.has_packets() && now.elapsed() < BUSY_READ {
                    state.engine.serve(Instant::now());
                }
                state.engine.drive_queue();
            }
            _ => {}
        }
    }

    /// Ends the `wait` that is under way, or else the next.
    pub fn halt(&self) {
        self.state.lock().halted = true;
        self.waker.wake().ok();
    }
}
