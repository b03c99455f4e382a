//! Keeps each reactor until it is destroyed or the thread that made it ends. A Worker can be ended with no chance to
//! clean up, and its sockets would go on taking their part of a shared port's packets.

use std::{
    ptr,
    sync::Arc,
    thread::{self, ThreadId},
};

use parking_lot::Mutex;

use crate::reactor::Reactor;

static REACTORS: Mutex<Vec<(ThreadId, Arc<Reactor>)>> = Mutex::new(Vec::new());

struct Owner(ThreadId);

impl Drop for Owner {
    fn drop(&mut self) {
        REACTORS.lock().extract_if(.., |(owner, _)| *owner == self.0).for_each(|(_, reactor)| reactor.halt());
    }
}

thread_local!(static OWNER: Owner = Owner(thread::current().id()));

pub fn keep(reactor: Reactor) -> *const Reactor {
    let reactor = Arc::new(reactor);
    REACTORS.lock().push((OWNER.with(|owner| owner.0), reactor.clone()));
    Arc::as_ptr(&reactor)
}

/// A hold on the reactor at an address, for another thread, if it is still kept.
pub fn find(address: *const Reactor) -> Option<Arc<Reactor>> {
    REACTORS
        .lock()
        .iter()
        .find(|(_, reactor)| ptr::eq(&**reactor, address))
        .map(|(_, reactor)| reactor.clone())
}

pub fn release(address: *const Reactor) {
    REACTORS.lock().retain(|(_, reactor)| !ptr::eq(&**reactor, address));
}
