//! The UDP sockets of a port: one, or one for each of IPv4 and IPv6.

use std::{
    io::{self, ErrorKind, IoSliceMut},
    net::SocketAddr,
};

use bytes::BytesMut;
use mio::{Interest, Registry, Token, net::UdpSocket};
use quinn_proto::Transmit;
use quinn_udp::{BATCH_SIZE, EcnCodepoint, RecvMeta, UdpSocketState};
use socket2::{Domain, Type};

/// The most that one read can bring, when the kernel has joined a sender's packets.
const READ_BYTES: usize = 1 << 16;

/// So many full packets fit in the 64 KiB that one write can take.
const MAX_SEGMENTS: usize = 40;

/// The size that is asked for, of both buffers. The system may give less.
const BUFFER_BYTES: usize = 4 << 20;

struct Socket {
    io: UdpSocket,
    state: UdpSocketState,
    is_ipv4: bool,
    readable: bool,
}

#[derive(Default)]
pub struct Sockets {
    sockets: Vec<Socket>,
    space: Vec<u8>,
    /// The packets for which the kernel had no room.
    held: Option<(Transmit, Vec<u8>)>,
}

impl Sockets {
    /// Adds a socket and returns its port. To `join` is to bind a port that another thread has shared.
    pub fn bind(&mut self, registry: &Registry, address: SocketAddr, join: bool) -> io::Result<u16> {
        let socket = socket2::Socket::new(Domain::for_address(address), Type::DGRAM, None)?;
        if join {
            #[cfg(target_os = "linux")]
            socket.set_reuse_port(true)?;
        }
        socket.bind(&address.into())?;
        socket.set_send_buffer_size(BUFFER_BYTES).ok();
        if socket.recv_buffer_size()? < BUFFER_BYTES && cfg!(not(target_os = "linux")) {
            // On Linux, udp_sockets.ts does this for both engines.
            socket.set_recv_buffer_size(BUFFER_BYTES).ok();
        }
        let state = UdpSocketState::new((&socket).into())?;
        let mut io = UdpSocket::from_std(socket.into());
        registry.register(&mut io, Token(self.sockets.len()), Interest::READABLE)?;
        let port = io.local_addr()?.port();
        self.sockets.push(Socket { io, state, is_ipv4: address.is_ipv4(), readable: true });
        self.space = vec![0; BATCH_SIZE * READ_BYTES];
        Ok(port)
    }

    /// Whether packets could be split on their way, which would mislead the search for the largest size.
    pub fn may_fragment(&self) -> bool {
        self.sockets.iter().any(|socket| socket.state.may_fragment())
    }

    /// How many packets one `send` may have.
    pub fn max_segments(&self) -> usize {
        self.sockets.iter().map(|socket| socket.state.max_gso_segments()).fold(MAX_SEGMENTS, usize::min)
    }

    /// Notes that packets may wait on one socket, or on all.
    pub fn set_readable(&mut self, token: Option<Token>) {
        for (index, socket) in self.sockets.iter_mut().enumerate() {
            socket.readable |= token.is_none_or(|token| token.0 == index);
        }
    }

    pub fn is_readable(&self) -> bool {
        self.sockets.iter().any(|socket| socket.readable)
    }

    /// Reads one batch from each socket. Each packet is a copy, so that one which is kept holds on to no other.
    pub fn receive(&mut self, packets: &mut Vec<(RecvMeta, BytesMut)>) {
        for socket in self.sockets.iter_mut().filter(|socket| socket.readable) {
            let mut parts = self.space.chunks_mut(READ_BYTES);
            let mut buffers: [_; BATCH_SIZE] =
                std::array::from_fn(|_| IoSliceMut::new(parts.next().unwrap_or_default()));
            let mut metas = [RecvMeta::default(); BATCH_SIZE];
            let read = socket.io.try_io(|| socket.state.recv((&socket.io).into(), &mut buffers, &mut metas));
            socket.readable = match &read {
                Ok(count) => *count == BATCH_SIZE,
                // Windows reports here that an earlier packet found nobody.
                Err(error) => error.kind() == ErrorKind::ConnectionReset,
            };
            for (meta, buffer) in metas.iter().zip(&buffers).take(read.unwrap_or(0)) {
                let joined = buffer.get(..meta.len).unwrap_or_default();
                packets.extend(joined.chunks(meta.stride.max(1)).map(|packet| (*meta, packet.into())));
            }
        }
    }

    /// Whether the kernel has no room. What is sent meanwhile is lost.
    pub fn is_full(&self) -> bool {
        self.held.is_some()
    }

    pub fn send(&mut self, transmit: Transmit, bytes: &[u8]) {
        let is_ipv4 = transmit.destination.is_ipv4();
        let Some(socket) = self.sockets.iter().find(|socket| socket.is_ipv4 == is_ipv4) else { return };
        let packets = quinn_udp::Transmit {
            destination: transmit.destination,
            ecn: transmit.ecn.and_then(|ecn| EcnCodepoint::from_bits(ecn as u8)),
            contents: bytes.get(..transmit.size).unwrap_or_default(),
            segment_size: transmit.segment_size,
            src_ip: transmit.src_ip,
        };
        // A full buffer is the only error that this reports. To QUIC any other is a loss.
        if self.held.is_none() && socket.state.send((&socket.io).into(), &packets).is_err() {
            self.held = Some((transmit, bytes.to_vec()));
        }
    }

    /// Tries again to send what the kernel had no room for.
    pub fn resume(&mut self) {
        if let Some((transmit, bytes)) = self.held.take() {
            self.send(transmit, &bytes);
        }
    }
}
