//! What a request's query says.

use std::str::FromStr;

use super::denial::{Denial, Reason};
use crate::net::Request;
use crate::room::once::Filter;

/// The most items on a page.
const MAX_LIMIT: usize = 100;
const MAX_FILTERS: usize = 8;
const MAX_FILTER_BYTES: usize = 256;

pub(super) fn query(request: &Request, name: &str) -> Option<String> {
    form_urlencoded::parse(request.query.as_bytes()).find_map(|(key, value)| (key == name).then(|| value.into()))
}

/// The join token, from the query or the `Authorization` header.
pub(super) fn token(request: &Request) -> Option<String> {
    query(request, "token").or_else(|| {
        let (scheme, token) = request.header("authorization")?.split_once(' ')?;
        scheme.eq_ignore_ascii_case("bearer").then(|| token.trim().into())
    })
}

pub(super) fn number<T: FromStr>(request: &Request, name: &str) -> Result<Option<T>, Denial> {
    let number = query(request, name).map(|text| text.parse()).transpose();
    number.map_err(|_| Reason::InvalidRequest.because(format!("{name} must be a whole number, and not negative")))
}

pub(super) fn limit(request: &Request, default: usize) -> Result<usize, Denial> {
    let limit = Some(number(request, "limit")?.unwrap_or(default)).filter(|limit| (1..=MAX_LIMIT).contains(limit));
    limit.ok_or_else(|| Reason::InvalidRequest.because(format!("limit must be from 1 to {MAX_LIMIT}")))
}

/// Which rooms to list. A name that means nothing is refused, since leaving it out would list the wrong rooms.
pub(super) fn filter(request: &Request) -> Result<Filter, Denial> {
    let mut filter = Filter { limit: limit(request, 50)?, after: number(request, "after")?, ..Filter::default() };
    for (name, value) in form_urlencoded::parse(request.query.as_bytes()) {
        let fields = match (name.split_once('.'), &*name, &*value) {
            (Some(("options", field)), ..) => Some((&mut filter.options, field)),
            (Some(("info", field)), ..) => Some((&mut filter.info, field)),
            (_, "open", "true" | "false") => {
                filter.open = value == "true";
                None
            }
            (_, "limit" | "after" | "token", _) => None,
            _ => {
                return Err(
                    Reason::InvalidFilter.because("the filters are open=true, options.NAME=VALUE and info.NAME=VALUE")
                );
            }
        };
        fields.into_iter().for_each(|(fields, field)| fields.push((field.into(), value.to_string())));
        if filter.options.len() + filter.info.len() > MAX_FILTERS
            || (name != "token" && name.len() + value.len() > MAX_FILTER_BYTES)
        {
            return Err(Reason::InvalidFilter
                .because(format!("there may be {MAX_FILTERS} filters, of {MAX_FILTER_BYTES} bytes each")));
        }
    }
    Ok(filter)
}
