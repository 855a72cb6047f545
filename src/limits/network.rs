//! Addresses, as the config names them and as limits count them.

use std::net::{IpAddr, Ipv6Addr};

use ipnet::IpNet;
use serde::Deserialize;

/// An address, or a range such as `10.0.0.0/8`.
#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "String")]
pub struct Network(IpNet);

impl TryFrom<String> for Network {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let one = |_| text.parse::<IpAddr>().map(IpNet::from);
        let network =
            text.parse().or_else(one).map_err(|_| r#"expected an address, or a range such as "10.0.0.0/8""#)?;
        // An IPv4 peer is never seen in its IPv6 form.
        let network = match (network.addr().to_canonical(), network.prefix_len().checked_sub(96)) {
            (address @ IpAddr::V4(_), Some(bits)) => IpNet::new_assert(address, bits),
            _ => network,
        };
        if network.addr().is_unspecified() && network.prefix_len() == network.max_prefix_len() {
            return Err(r#"nobody connects from this address; every address is "0.0.0.0/0" and "::/0""#);
        }
        Ok(Self(network))
    }
}

/// Whether any of the networks has this address.
pub(crate) fn is_among(networks: &[Network], address: IpAddr) -> bool {
    networks.iter().any(|network| network.0.contains(&address))
}

/// What limits count by. One IPv6 subscriber has a whole prefix, so all its addresses count as one.
pub(super) fn subscriber(address: IpAddr, prefix_bits: u8) -> IpAddr {
    match address.to_canonical() {
        IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() & u128::MAX << (128 - prefix_bits)).into(),
        address => address,
    }
}
