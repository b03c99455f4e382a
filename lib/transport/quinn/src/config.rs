//! The TLS and QUIC settings of a port.

use std::{error::Error, sync::Arc, time::Duration};

use quinn_proto::{
    AckFrequencyConfig, ConnectionIdGenerator, EndpointConfig, RandomConnectionIdGenerator, ServerConfig,
    TransportConfig, VarInt, crypto::rustls::QuicServerConfig,
};
use rustls::{
    crypto::aws_lc_rs::{cipher_suite, default_provider},
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
    server::NoServerSessionStorage,
    sign::CertifiedKey,
};

use crate::{governor::Algorithm, key_exchange};

/// How many streams of each direction a new peer may have open. quinn takes memory for each that is allowed.
const FIRST_STREAMS: u32 = 200;

/// The most that a peer may have sent on all its streams without it being read.
const UNREAD_BYTES: u32 = 8 << 20;

/// Beyond this the oldest datagrams that wait to be sent are dropped.
const DATAGRAM_BYTES: usize = 1 << 20;

/// The most that a client may send between its first packet and the verdict on it.
const EARLY_BYTES: u64 = 16 << 10;

pub fn endpoint() -> Arc<EndpointConfig> {
    let mut endpoint = EndpointConfig::default();
    endpoint.cid_generator(connection_ids);
    Arc::new(endpoint)
}

/// quinn's default IDs have 24 random bits. The one in a Retry is not checked against those in use, so in a crowd a
/// client's packets would go to another's connection.
pub fn connection_ids() -> Box<dyn ConnectionIdGenerator> {
    Box::new(RandomConnectionIdGenerator::new(8))
}

/// The settings that hold for as long as the port is served.
pub fn server(tls: Arc<QuicServerConfig>, algorithm: Algorithm, max_streams: u32) -> ServerConfig {
    let streams = VarInt::from(max_streams.min(FIRST_STREAMS));
    // Peers that can be asked to acknowledge every fourth packet, and not every second.
    let mut acks = AckFrequencyConfig::default();
    acks.ack_eliciting_threshold(3u32.into());
    let mut transport = TransportConfig::default();
    transport
        // The first unanswered keep-alive restarts the idle timer, so a dead peer is noticed within their sum.
        .keep_alive_interval(Some(Duration::from_secs(2)))
        .max_idle_timeout(Some(VarInt::from_u32(7000).into()))
        .max_concurrent_bidi_streams(streams)
        .max_concurrent_uni_streams(streams)
        .ack_frequency_config(Some(acks))
        .receive_window(UNREAD_BYTES.into())
        .datagram_send_buffer_size(DATAGRAM_BYTES)
        .congestion_controller_factory(Arc::new(algorithm));
    let mut server = ServerConfig::with_crypto(tls);
    server.transport_config(Arc::new(transport)).incoming_buffer_size(EARLY_BYTES);
    server
}

/// TLS 1.3 without resumption. The chain and the key are PEM, and `alpns` has one protocol on each line.
pub fn tls(chain: &[u8], key: &[u8], alpns: &[u8]) -> Result<Arc<QuicServerConfig>, Box<dyn Error>> {
    let mut provider = default_provider();
    // Every client has AES-128, and some would choose the slower AES-256 if they could.
    provider.cipher_suites =
        vec![cipher_suite::TLS13_AES_128_GCM_SHA256, cipher_suite::TLS13_CHACHA20_POLY1305_SHA256];
    provider.kx_groups = key_exchange::groups();
    let chain = CertificateDer::pem_slice_iter(chain).collect::<Result<_, _>>()?;
    let key = CertifiedKey::from_der(chain, PrivateKeyDer::from_pem_slice(key)?, &provider)?;
    let mut tls = rustls::ServerConfig::builder_with_provider(Arc::new(provider))
        .with_protocol_versions(&[&rustls::version::TLS13])?
        .with_no_client_auth()
        .with_cert_resolver(Arc::new(key_exchange::Resolver(Arc::new(key))));
    tls.alpn_protocols = alpns.split(|&byte| byte == b'\n').map(Vec::from).collect();
    tls.session_storage = Arc::new(NoServerSessionStorage {});
    tls.send_tls13_tickets = 0;
    Ok(Arc::new(tls.try_into()?))
}
