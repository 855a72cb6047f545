//! Numbers as people read them.

/// Whole, with its thousands apart.
pub fn count(value: f64) -> String {
    match value.round() as u64 {
        small @ ..1_000 => small.to_string(),
        large => format!("{},{:03}", count((large / 1_000) as f64), large % 1_000),
    }
}

/// About three digits.
pub fn figure(value: f64) -> String {
    match value {
        ..9.995 => format!("{value:.2}"),
        ..99.95 => format!("{value:.1}"),
        _ => count(value),
    }
}

pub fn ms(value: f64) -> String {
    format!("{} ms", figure(value))
}

pub fn plural(number: usize, noun: &str) -> String {
    format!("{} {noun}{}", count(number as f64), if number == 1 { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rounding() {
        let shown = [0.0, 0.126, 9.999, 51.26, 99.99, 999.6, 1_002_003.0].map(figure);
        assert_eq!(shown, ["0.00", "0.13", "10.0", "51.3", "100", "1,000", "1,002,003"]);
    }
}
