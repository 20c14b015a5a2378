//! The bytes of a bundle.

use serde_json::{Value, json};
use terrace::{Bundle, BundleOptions, Compiler, Source};

use crate::{MODEL, bundle, edited, parts, trusted};

fn refusal(bytes: &[u8]) -> String {
    Bundle::from_bytes(bytes.to_vec()).unwrap_err().diagnostic().message().to_owned()
}

/// A bundle of little more than a page.
fn small() -> Vec<u8> {
    bundle("func.func @main(%x: f32) -> f32 { return %x : f32 }", &BundleOptions::default()).as_bytes().to_vec()
}

#[test]
fn the_bytes_depend_on_neither_the_folder_nor_the_threads() {
    let [one, other] = [("model.mlir", 1), ("/home/ada/model.mlir", 7)].map(|(path, threads)| {
        let compiler = Compiler::default().threads(threads.try_into().unwrap());
        compiler.bundle(&Source::new(path, MODEL), &BundleOptions::default()).unwrap()
    });
    assert!(one.as_bytes() == other.as_bytes());
}

#[test]
fn every_truncation_is_refused() {
    let bytes = small();
    for length in 0..bytes.len() {
        assert!(refusal(&bytes[..length]).starts_with("the bundle is truncated"), "at {length}");
    }
    assert!(refusal(&[&bytes[..], b"\n"].concat()).starts_with("the bundle is corrupt"));
}

#[test]
fn every_flipped_byte_is_refused() {
    let original = small();
    for position in 0..original.len() {
        let mut bytes = original.clone();
        bytes[position] ^= 0x10;
        let reason = match position {
            0..8 => "does not start as a bundle does",
            8..16 => "newer",
            16..24 if bytes[position] > original[position] => "truncated",
            16..24 => "corrupt",
            _ => "its checksum does not match",
        };
        assert!(refusal(&bytes).contains(reason), "at {position}: {}", refusal(&bytes));
    }
}

#[test]
fn a_newer_format_is_named_whatever_follows_its_version() {
    let mut bytes = small();
    bytes[8] = 2;
    bytes[16..].fill(0);
    assert_eq!(refusal(&bytes), "the bundle has format version 2, which is newer than the 1 that this Terrace reads");
}

#[test]
fn a_wrong_descriptor_is_refused_though_its_checksum_is_right() {
    let model = bundle(MODEL, &BundleOptions::default());
    for (field, value) in [
        ("/program", Value::Null),
        ("/program/offset", json!(u64::MAX)),
        ("/program/bytes", json!(u64::MAX)),
        ("/weights/tensors", json!([])),
        ("/weights/tensors/0/element", json!("f128")),
        ("/weights/tensors/0/element", json!("i32")),
        ("/weights/tensors/0/encoding", json!("int8")),
        ("/weights/tensors/0/shape", json!([-4, -16])),
        ("/weights/tensors/0/shape", json!([i64::MAX, i64::MAX])),
        ("/weights/tensors/0/bytes", json!(3)),
    ] {
        let opened = edited(&model, |descriptor| *descriptor.pointer_mut(field).unwrap() = value.clone());
        let error = opened.and_then(|bundle| terrace::compile(&bundle)).unwrap_err();
        assert!(error.diagnostic().message().starts_with("the bundle is malformed"), "{field} = {value}: {error}");
    }
}

#[test]
fn the_descriptor_names_the_signature_and_may_gain_fields() {
    let model = bundle(MODEL, &BundleOptions::default());
    let (descriptor, _) = parts(&model);
    assert_eq!(descriptor["inputs"], json!([{"name": "x", "element": "f32", "shape": ["n", 4]}]));
    assert_eq!(descriptor["outputs"], json!([{"name": "y", "element": "f32", "shape": [null, 16]}]));
    assert_eq!([&descriptor["symbols"], &descriptor["constraints"]], [&json!(["n"]), &json!(["n <= 100000"])]);

    let later = edited(&model, |descriptor| descriptor["novelty"] = json!([1])).unwrap();
    let signature = terrace::compile(&trusted(&later)).unwrap().signature().to_string();
    assert_eq!(signature, "@main(x: tensor<?x4xf32>) -> (y: tensor<?x16xf32>)");
}

#[test]
fn notices_travel_on_into_the_next_bundle() {
    let options = BundleOptions::default().notice("LICENSE", "© Ada\n\"as is\"");
    let second = Compiler::default().bundle(&bundle(MODEL, &options), &options.notice("NOTICE", "tuned")).unwrap();
    let third = Compiler::default().bundle(&second, &BundleOptions::default()).unwrap();
    assert_eq!(
        parts(&third).0["notices"],
        json!([{"name": "LICENSE", "text": "© Ada\n\"as is\""}, {"name": "NOTICE", "text": "tuned"}])
    );
}
