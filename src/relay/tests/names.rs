use serde_json::json;

use super::sim::{Sim, open_config};
use crate::relay::names::{check_game, check_player, same_name};
use crate::relay::wire::NameRules;

/// Signal Fish Server's rules refuse each of these.
const EVERYDAY_NAMES: [&str; 17] = [
    "प्रिया",
    "முருகன்",
    "লক্ষ্মী",
    "ต้น",
    "မြင့်",
    "Zoe\u{308}",
    "Nguye\u{302}\u{303}n",
    "O'Brien",
    "D’Arcy",
    "J. R. Smith Jr.",
    "Gal·la",
    "Екатерина Смирнова",
    "山田\u{3000}太郎",
    "ジョン・スミス",
    "علی\u{200c}رضا",
    "ශ්\u{200d}රියා",
    "བསྟན་འཛིན",
];

fn refusal(name: &str, rules: &NameRules) -> String {
    check_player(name, rules).unwrap_err().reason.into()
}

#[test]
fn everyday_names_are_seated_as_they_were_typed() {
    for name in EVERYDAY_NAMES {
        let [(_, seat)] = Sim::new(|_| {}).party(json!({ "player_name": name }));
        assert_eq!(seat["current_players"][0]["name"], name);
        assert!(check_player(name, &NameRules::of_signal_fish()).is_err(), "{name}");
    }
    assert!(check_game("ক্রিকেট", &open_config()).is_ok());
}

#[test]
fn a_name_has_the_same_length_composed_and_decomposed() {
    let rules = NameRules::default();
    for letter in ["e", "ë", "e\u{308}", "한", "\u{1112}\u{1161}\u{11ab}"] {
        assert!(check_player(&letter.repeat(32), &rules).is_ok(), "{letter}");
        assert_eq!(refusal(&letter.repeat(33), &rules), "a name has at most 32 characters, and this one has 33");
    }
    assert!(check_player(&format!("e{}", "\u{308}".repeat(40)), &rules).is_err());
}

#[test]
fn a_refusal_says_what_is_wrong() {
    let cases = [
        ("  ", "a name cannot be blank"),
        ("Ada ", "a name cannot begin or end with a space"),
        ("a<b", "a name cannot contain \"<\""),
        ("Ada 🐟", "a name cannot contain \"🐟\""),
        ("a\nb", "a name cannot contain the character U+000A"),
        ("a\u{202e}b", "a name cannot contain the character U+202E"),
        ("\u{308}a", "a name cannot contain the character U+0308"),
        ("a \u{200d}", "a name cannot contain the character U+200D"),
    ];
    for (name, reason) in cases {
        assert_eq!(refusal(name, &NameRules::default()), reason);
    }
    let strict = NameRules { min_length: 3, ..NameRules::of_signal_fish() };
    assert_eq!(refusal("Екатерина Смирнова", &strict), "a name has at most 32 bytes, and this one has 35");
    assert_eq!(refusal("Al", &strict), "a name has at least 3 bytes, and this one has 2");
    let ascii = NameRules { allow_unicode_alphanumeric: false, allow_spaces: false, ..NameRules::default() };
    assert_eq!(refusal("Zoe\u{308}", &ascii), "a name cannot contain the character U+0308");
    assert_eq!(refusal("a b", &ascii), "a name cannot contain a space");
    assert_eq!(check_game("a/b", &open_config()).unwrap_err().reason, "a game name cannot contain \"/\"");
}

#[test]
fn names_that_read_alike_are_the_same_name() {
    let pairs = [
        ("Straße", "STRASSE"),
        ("\u{212b}", "å"),
        ("Zoë", "Zoe\u{308}"),
        ("O'Brien", "o’brien"),
        ("Ada L", "Ada\u{a0}L"),
        ("Bob", "Bo\u{200d}b\u{fe0f}"),
    ];
    assert!(pairs.into_iter().all(|(a, b)| same_name(a, b)));
    assert!(!same_name("e", "é") && !same_name("ต้น", "ตน"));
}
