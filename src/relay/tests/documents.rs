use serde_json::Value;

use crate::relay::asyncapi;

#[test]
fn the_asyncapi_document_has_not_drifted() {
    let committed: Value = serde_json::from_str(include_str!("../../../docs/asyncapi.json")).unwrap();
    let fix = "cargo run --example asyncapi > docs/asyncapi.json";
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
