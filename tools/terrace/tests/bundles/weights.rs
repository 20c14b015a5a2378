//! How tensors are stored.

use terrace::{Bundle, BundleOptions, Compiler, Element, Encoding, Scalar, Tensor};

use crate::{both_ways, bundle, floats, parts};

/// A bundle that returns these constants.
fn returning(constants: &[Tensor], encoding: Encoding) -> Bundle {
    let list = |item: &dyn Fn((usize, &Tensor)) -> String| Vec::from_iter(constants.iter().enumerate().map(item));
    let ops = list(&|(n, tensor)| format!("%{n} = graph.constant {tensor}")).join("\n");
    let (values, types) = (list(&|(n, _)| format!("%{n}")).join(", "), list(&|it| it.1.ty().to_string()).join(", "));
    let text = format!("func.func @main() -> ({types}) {{ {ops} return {values} : {types} }}");
    bundle(&text, &BundleOptions::default().weights(encoding))
}

/// What the bundle returns, which is the same whichever way it runs.
fn results(bundle: &Bundle) -> Vec<Tensor> {
    let [loaded, recompiled] = both_ways(bundle).map(|executable| executable.run(&[]).unwrap());
    assert!(loaded == recompiled);
    loaded
}

/// Values up to 3 in size. They end in the middle of a block.
fn waves(element: Element, phase: f64) -> Tensor {
    floats(element, &[10, 100], (0..).map(|i| 3.0 * (f64::from(i) + phase).sin()))
}

fn largest_difference(one: &[Tensor], other: &[Tensor]) -> f64 {
    let pairs = one.iter().flat_map(Tensor::iter).zip(other.iter().flat_map(Tensor::iter));
    pairs.map(|(x, y)| (x.to_f64() - y.to_f64()).abs()).fold(0.0, f64::max)
}

#[test]
fn the_reported_error_is_the_true_one_and_weights_are_stored_once() {
    let constants = [waves(Element::F32, 0.0), waves(Element::F32, 1.0), waves(Element::F64, 2.0)];
    for (encoding, bound, bytes) in [
        (Encoding::Raw, 0.0, [4000, 4000, 8000]),
        (Encoding::F16, 1.0 / 1024.0, [2000; 3]),
        (Encoding::Int8, 3.0 / 254.0, [1064; 3]),
    ] {
        let bundle = returning(&constants, encoding);
        let error = largest_difference(&results(&bundle), &constants);
        assert_eq!(bundle.largest_error(), error);
        assert!(bound / 2.0 <= error && error <= bound, "{encoding} is off by {error}");

        let (descriptor, _) = parts(&bundle);
        let tensors = descriptor["weights"]["tensors"].as_array().unwrap();
        let field = |name| Vec::from_iter(tensors.iter().map(|tensor| tensor[name].as_u64().unwrap()));
        let mut sizes = field("bytes");
        sizes.sort_unstable();
        assert_eq!(sizes, bytes);
        assert!(field("offset").iter().all(|offset| offset % 64 == 0));
        assert!(descriptor["program"]["bytes"].as_u64().unwrap() < 1000, "the weights are in the text too");
    }
}

#[test]
fn what_an_encoding_cannot_hold_stays_exact() {
    let with = |element, first: f64| floats(element, &[20], [first].into_iter().chain((1..).map(f64::from)));
    let constants = [
        with(Element::F32, f32::MAX.into()),
        floats(Element::F64, &[20], (0..).map(|i| f64::from(i) * 1e300)),
        with(Element::F32, f64::NEG_INFINITY),
        with(Element::F32, f64::NAN),
        with(Element::BF16, 0.1),
        floats(Element::F32, &[16], (0..).map(|i| f64::from(i) / 10.0)),
        Tensor::splat(0.1_f32.into(), &[1000]).unwrap(),
        floats(Element::F32, &[20], [0.0; 20]),
        Tensor::from_elements(Element::I32, &[20], (100_001..).map(|n| Scalar::int(Element::I32, n))).unwrap(),
    ];
    for encoding in [Encoding::F16, Encoding::Int8] {
        let bundle = returning(&constants, encoding);
        assert_eq!(results(&bundle), constants, "as {encoding}");
        assert_eq!(bundle.largest_error(), 0.0);
    }
}

#[test]
fn the_error_outlives_another_encoding() {
    let constants = [waves(Element::F32, 0.0)];
    let first = returning(&constants, Encoding::Int8);
    for encoding in [Encoding::Raw, Encoding::F16] {
        let second = Compiler::default().bundle(&first, &BundleOptions::default().weights(encoding)).unwrap();
        assert!(second.largest_error() >= largest_difference(&results(&second), &constants));
    }
}

#[test]
fn a_global_starts_exactly_though_a_weight_with_its_values_is_rounded() {
    let values = waves(Element::F32, 0.0);
    let ty = values.ty();
    let function = format!(
        "func.func @main() -> ({ty}, {ty}) {{
           %state = buffer.read_global @state : {ty}
           %weights = graph.constant {values}
           return %state, %weights : {ty}, {ty}
         }}"
    );
    let global = format!("buffer.global @state = {values}");
    for text in [format!("{global} {function}"), format!("{function} {global}")] {
        let bundle = bundle(&text, &BundleOptions::default().weights(Encoding::Int8));
        let found = results(&bundle);
        assert!(found[0] == values);
        assert_eq!(bundle.largest_error(), largest_difference(&found[1..], &found[..1]));
    }
}
