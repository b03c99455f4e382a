//! Sluice's optional QUIC engine: UDP sockets, quinn's state machines and TLS, behind a C interface.
//! It knows nothing of HTTP/3 or MoQT. docs/engine.md says how it works with JavaScript.

mod backlog;
mod cap;
mod config;
mod engine;
mod events;
#[allow(unsafe_code)]
mod ffi;
mod governor;
mod key_exchange;
mod ledger;
mod link;
mod owners;
mod reactor;
mod sockets;
#[cfg(test)]
mod tests;
