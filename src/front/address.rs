//! Whose request it is.

use std::net::{IpAddr, SocketAddr};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use crate::limits::{Admission, Client, LimitReached, Network, is_among};
use crate::net::Request;

/// A request with one of these has come through a proxy or a tunnel.
pub(crate) const FORWARDING_HEADERS: [&str; 8] = [
    "forwarded",
    "via",
    "x-forwarded-for",
    "x-forwarded-host",
    "x-forwarded-proto",
    "x-real-ip",
    "cf-connecting-ip",
    "true-client-ip",
];

/// The proxies that are believed when they name their clients.
pub(crate) struct Proxies {
    trusted: Vec<Network>,
    has_warned: AtomicBool,
}

impl Proxies {
    pub(crate) fn new(trusted: Vec<Network>) -> Self {
        Self { trusted, has_warned: false.into() }
    }

    /// Whose socket this is, before it has sent anything. Loopback is exempt, and a proxy's clients are not known yet.
    pub(super) fn client_of_socket(&self, admission: &Admission, peer: IpAddr) -> Client {
        admission.client(peer).filter(|_| !peer.is_loopback() && !is_among(&self.trusted, peer))
    }

    /// Whose request this is. One from a proxy is counted now, since its socket could not be.
    pub(super) fn client_of_request(
        &self,
        admission: &Admission,
        request: &Request,
        peer: IpAddr,
        now_ms: u64,
    ) -> Result<Client, LimitReached> {
        if is_among(&self.trusted, peer) {
            let client = admission.client(self.first_untrusted_hop(request, peer));
            return admission.request(client, now_ms).map(|()| client);
        }
        if peer.is_loopback() && is_forwarded(request) && !self.has_warned.swap(true, Relaxed) {
            tracing::warn!(%peer, "a proxy is not in trusted_proxies, so no limit per address applies behind it");
        }
        Ok(self.client_of_socket(admission, peer))
    }

    /// Reads the header from its end. Whatever comes before this hop there is only the client's own claim.
    fn first_untrusted_hop(&self, request: &Request, peer: IpAddr) -> IpAddr {
        let mut hops: Vec<&str> = request.headers("x-forwarded-for").flat_map(|list| list.split(',')).collect();
        let mut client = peer;
        while is_among(&self.trusted, client)
            && let Some(hop) = hops.pop().map(str::trim)
            && let Ok(hop) = hop.parse().or_else(|_| hop.parse::<SocketAddr>().map(|hop| hop.ip()))
        {
            client = IpAddr::to_canonical(&hop);
        }
        client
    }
}

/// Whether a proxy or a tunnel has handled the request, so that it may be from anywhere.
pub(super) fn is_forwarded(request: &Request) -> bool {
    FORWARDING_HEADERS.iter().any(|name| request.header(name).is_some())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn proxies() -> Proxies {
        Proxies::new(["10.0.0.0/8", "127.0.0.2"].map(|text| Network::try_from(text.to_owned()).unwrap()).into())
    }

    fn ip(text: &str) -> IpAddr {
        text.parse().unwrap()
    }

    #[test]
    fn only_proxies_are_believed() {
        let admission = Admission::new(toml::from_str(r#"exempt_addresses = ["192.0.2.99"]"#).unwrap(), 1 << 20, 1);
        for (peer, forwarded, client) in [
            ("192.0.2.1", "198.51.100.1", Some("192.0.2.1")),
            ("127.0.0.1", "198.51.100.1", None),
            ("192.0.2.99", "198.51.100.1", None),
            ("10.0.0.1", "192.0.2.99", None),
            ("127.0.0.2", "198.51.100.1", Some("198.51.100.1")),
            ("10.0.0.1", "192.0.2.99, 198.51.100.1 , 10.0.0.2", Some("198.51.100.1")),
            ("10.0.0.1", "192.0.2.99\r\nX-Forwarded-For: 198.51.100.1:443", Some("198.51.100.1")),
            ("10.0.0.1", "[2001:db8::1]:80", Some("2001:db8::1")),
            ("10.0.0.1", "::ffff:198.51.100.1", Some("198.51.100.1")),
            ("10.0.0.1", "127.0.0.1", Some("127.0.0.1")),
            ("10.0.0.1", "192.0.2.99, unknown", Some("10.0.0.1")),
        ] {
            let head = format!("GET / HTTP/1.1\r\nX-Forwarded-For: {forwarded}\r\n\r\n");
            let (request, _) = Request::parse(head.as_bytes()).unwrap().unwrap();
            let found = proxies().client_of_request(&admission, &request, ip(peer), 1_800_000_000_000);
            assert_eq!(found, Ok(client.map(ip)), "{peer} for {forwarded}");
        }
    }

    #[test]
    fn sockets_of_loopback_and_of_proxies_are_not_limited() {
        let client = |peer| proxies().client_of_socket(&Admission::default(), ip(peer));
        assert_eq!(
            ["127.0.0.1", "::1", "10.0.0.1", "192.0.2.1"].map(client),
            [None, None, None, Some(ip("192.0.2.1"))]
        );
    }
}
