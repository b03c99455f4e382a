//! Has TLS use the client's first choice of key exchange, which is usually one that it sends a key share for. rustls would
//! take the strongest that the client names, which costs a round trip whenever the client has sent no share for that.
//!
//! rustls has no setting for this. But it shows the ClientHello to the certificate's resolver, and later in the same call
//! asks each group whether it is usable.

use std::{cell::Cell, sync::Arc};

use rustls::{
    Error, NamedGroup, ProtocolVersion,
    crypto::{ActiveKeyExchange, CompletedKeyExchange, SupportedKxGroup, aws_lc_rs::kx_group},
    server::{ClientHello, ResolvesServerCert},
    sign::CertifiedKey,
};

thread_local! {
    /// The group for the ClientHello that this thread is answering.
    static CHOSEN: Cell<Option<NamedGroup>> = const { Cell::new(None) };
}

static GROUPS: [Group; 4] = [
    Group(kx_group::X25519MLKEM768),
    Group(kx_group::X25519),
    Group(kx_group::SECP256R1),
    Group(kx_group::SECP384R1),
];

/// The groups for a server whose certificate is given by a [`Resolver`].
pub fn groups() -> Vec<&'static dyn SupportedKxGroup> {
    GROUPS.iter().map(|group| group as _).collect()
}

/// Makes the first of these groups that is supported the only usable one.
pub fn choose(offered: &[NamedGroup]) {
    CHOSEN.set(offered.iter().copied().find(|&name| GROUPS.iter().any(|group| group.name() == name)));
}

#[derive(Debug)]
pub struct Resolver(pub Arc<CertifiedKey>);

impl ResolvesServerCert for Resolver {
    fn resolve(&self, hello: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        choose(hello.named_groups().unwrap_or_default());
        Some(self.0.clone())
    }
}

#[derive(Debug)]
struct Group(&'static dyn SupportedKxGroup);

impl SupportedKxGroup for Group {
    fn name(&self) -> NamedGroup {
        self.0.name()
    }

    fn usable_for_version(&self, _: ProtocolVersion) -> bool {
        CHOSEN.get() == Some(self.name())
    }

    fn start(&self) -> Result<Box<dyn ActiveKeyExchange>, Error> {
        self.0.start()
    }

    fn start_and_complete(&self, peer_key: &[u8]) -> Result<CompletedKeyExchange, Error> {
        self.0.start_and_complete(peer_key)
    }
}
