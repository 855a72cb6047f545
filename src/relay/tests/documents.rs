use serde_json::Value;

use crate::relay::asyncapi;

#[test]
fn the_asyncapi_document_has_not_drifted() {
    let committed: Value = serde_json::from_str(include_str!("../../../docs/asyncapi.json")).unwrap();
    let fix = "cargo run --features internals --example asyncapi > docs/asyncapi.json";
    assert!(committed == asyncapi::document(), "the wire types have changed. Run: {fix}");
}

#[test]
fn every_reference_in_it_resolves() {
    let document = asyncapi::document();
    let text = document.to_string();
    let pointers: Vec<_> = text.split(r##""$ref":"#"##).skip(1).map(|rest| rest.split('"').next().unwrap()).collect();
    assert!(pointers.len() > 100);
    for pointer in pointers {
        assert!(document.pointer(pointer).is_some(), "{pointer}");
    }
}

#[cfg(feature = "server")]
#[test]
fn the_settings_page_shows_every_default() {
    let block = include_str!("../../../docs/relay-config.md").split("```").nth(1).unwrap();
    let mut shown: toml::Table = block.strip_prefix("toml").unwrap().parse().unwrap();
    let mut defaults = toml::Table::try_from(crate::relay::Config::default()).unwrap();
    let shown = shown["relay"].as_table_mut().unwrap();
    assert!(shown.remove("apps").is_some() && defaults.remove("apps").and(defaults.remove("games")).is_some());
    assert_eq!(*shown, defaults);
}
