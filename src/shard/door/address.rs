//! Whose request it is.

use std::net::{IpAddr, Ipv6Addr, SocketAddr};

use ipnet::IpNet;
use serde::Deserialize;

use crate::net::Request;

pub const FORWARDING_HEADERS: [&str; 8] = [
    "forwarded",
    "via",
    "x-forwarded-for",
    "x-forwarded-host",
    "x-forwarded-proto",
    "x-real-ip",
    "cf-connecting-ip",
    "true-client-ip",
];

/// An address, or a range such as `10.0.0.0/8`.
#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "String")]
pub struct Network(IpNet);

impl TryFrom<String> for Network {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let one = |_| text.parse::<IpAddr>().map(|address| address.to_canonical().into());
        text.parse().or_else(one).map(Self).map_err(|_| r#"expected an address, or a range such as "10.0.0.0/8""#)
    }
}

pub fn is_among(networks: &[Network], address: IpAddr) -> bool {
    networks.iter().any(|network| network.0.contains(&address))
}

/// The nearest hop that is not one of our proxies. What comes before it in the header is the client's own claim.
pub fn client(request: &Request, peer: IpAddr, proxies: &[Network]) -> IpAddr {
    let mut hops: Vec<&str> = request.headers("x-forwarded-for").flat_map(|list| list.split(',')).collect();
    let mut client = peer;
    while is_among(proxies, client)
        && let Some(hop) = hops.pop().map(str::trim)
        && let Ok(hop) = hop.parse().or_else(|_| hop.parse::<SocketAddr>().map(|hop| hop.ip()))
    {
        client = IpAddr::to_canonical(&hop);
    }
    client
}

/// Whether a proxy or a tunnel has left its mark, so that the request may be from anywhere.
pub fn is_forwarded(request: &Request) -> bool {
    FORWARDING_HEADERS.iter().any(|name| request.header(name).is_some())
}

/// What limits count by: one IPv6 subscriber has a whole prefix.
pub fn subscriber(address: IpAddr, prefix_bits: u8) -> IpAddr {
    match address {
        IpAddr::V4(_) => address,
        IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() & u128::MAX << (128 - prefix_bits)).into(),
    }
}
