//! A web page's origin, in a form in which every way of writing it is equal.

use std::net::{Ipv4Addr, Ipv6Addr};

#[derive(PartialEq)]
pub(crate) enum Origin {
    /// What a sandboxed page, or one from a file, sends.
    Null,
    /// The port is unset if it is the scheme's default, as in a browser's `Origin` header.
    Site { scheme: String, host: String, port: Option<u16> },
}

impl Origin {
    /// The error says why no browser would send this.
    pub(crate) fn parse(text: &str) -> Result<Self, &'static str> {
        let text = text.trim().to_ascii_lowercase();
        if text == "null" {
            return Ok(Self::Null);
        }
        let is_scheme = |scheme: &str| {
            scheme.starts_with(|c: char| c.is_ascii_alphabetic())
                && scheme.chars().all(|c| c.is_ascii_alphanumeric() || "+-.".contains(c))
        };
        let (scheme, rest) =
            text.split_once("://").filter(|(scheme, _)| is_scheme(scheme)).ok_or("it has no scheme")?;
        let default_port = match scheme {
            "http" => Some(80),
            "https" => Some(443),
            "ws" | "wss" => return Err("an origin is the page's address, not the WebSocket's"),
            "file" => return Err("a page from a file has the origin \"null\""),
            // Apps and browser extensions have schemes of their own.
            _ => None,
        };
        let (host, port) = host_and_port(rest.strip_suffix('/').unwrap_or(rest))?;
        Ok(Self::Site { scheme: scheme.into(), host, port: port.filter(|_| port != default_port) })
    }

    pub(crate) fn is_loopback(&self) -> bool {
        matches!(self, Self::Site { host, .. } if matches!(host.as_str(), "localhost" | "127.0.0.1" | "[::1]"))
    }
}

/// Splits `host` or `host:port`. An IPv6 address comes back in its shortest form.
pub(crate) fn host_and_port(address: &str) -> Result<(String, Option<u16>), &'static str> {
    if address.contains(['/', '?', '#', '@']) {
        return Err("an origin has no path, query or user name");
    }
    let (host, port) = match address.rsplit_once(':').filter(|_| !address.ends_with(']')) {
        Some((host, port)) => {
            (host, Some(port.parse().ok().filter(|&port| port > 0).ok_or("its port is not from 1 to 65535")?))
        }
        None => (address, None),
    };
    if let Some(ip) = host.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
        return Ok((format!("[{}]", ip.parse::<Ipv6Addr>().map_err(|_| "its IPv6 address is malformed")?), port));
    }
    let is_numeric = host.rsplit('.').next().is_some_and(|last| last.parse::<u64>().is_ok());
    if host.contains('*') {
        Err("a host has no wildcards, so list each one")
    } else if !host.is_ascii() {
        Err("a browser sends such a host in its xn-- form")
    } else if host.is_empty()
        || host.starts_with('.')
        || !host.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
    {
        Err("its host is malformed")
    } else if is_numeric && host.parse::<Ipv4Addr>().is_err() {
        Err("its IPv4 address is not four plain numbers")
    } else {
        Ok((host.into(), port))
    }
}
