//! Files that are damaged, malformed or beyond what is supported.

use terrace::{Backend, Compiler, Program};

use crate::model::*;
use crate::reader::function;

fn with_nodes(nodes: &[Message]) -> Message {
    graph(&[value("x", FLOAT, &["2"])], nodes, &["y"])
}

#[track_caller]
fn assert_refused(model: Message, reasons: &[&str]) {
    let error = model.refusal();
    assert!(reasons.iter().all(|reason| error.contains(reason)), "{error}");
}

#[test]
fn malformed_graphs_are_explained() {
    let refused = |graph, reason| assert_refused(model(17, graph), &["cannot read model", reason]);
    refused(
        with_nodes(&[node("y = Neg(z)")]),
        "in the `Neg` at loc(\"y\"): `z` is used, but nothing before defines it",
    );
    refused(with_nodes(&[node("y = Neg(y)")]), "`y` is used");
    refused(with_nodes(&[node("y = Neg(x)"), node("y = Abs(x)")]), "`y` is defined twice");
    refused(with_nodes(&[]).initializer(tensor("y", FLOAT, &[2]).float(4, 1.0)), "1 elements, but its shape needs 2");
    refused(with_nodes(&[]).initializer(tensor("y", FLOAT, &[1 << 36]).with(9, [0; 4])), "the data has 4 bytes");
    refused(with_nodes(&[]).initializer(tensor("y", FLOAT, &[-1])), "negative size");
    refused(graph(&[value("x", 8, &[])], &[], &["x"]), "the input `x`: the data type STRING is not supported");
    refused(graph(&[new().with(1, "x")], &[], &["x"]), "the input `x`: only tensors are supported");
    assert_refused(new().int(1, 10), &["it has no graph"]);
    assert_refused(new().int(1, 10).with(7, with_nodes(&[node("y = Neg(x)")])), &["which opset"]);
}

#[test]
fn all_that_is_unsupported_is_in_one_message() {
    let nodes = [
        node("a = com.example.Fused(x)").with(3, "first"),
        node("b = Relu(a)").attribute(float_attribute("leak", 0.1)),
        node("c = local.Noisy(x)"),
        node("y = MatMul(x, wide)"),
    ];
    let graph = with_nodes(&nodes).initializer(tensor("wide", FLOAT, &[3]).with(9, [0; 12])).initializer(tensor(
        "text",
        8,
        &[],
    ));
    let noisy = function("Noisy", &["in"], &[node("out = ImageDecoder(in)")]);
    let reasons = [
        "`com.example.Fused`: it is not supported, at loc(\"first\")",
        "`Relu`: the attribute `leak` is not supported, at loc(\"b\")",
        "`ImageDecoder`: it is not supported, at loc(callsite(\"out\" at \"c\"))",
        "`MatMul`: cannot multiply tensor<2xf32> by tensor<3xf32>, at loc(\"y\")",
        "the data type STRING is not supported, at loc(\"text\")",
    ];
    assert_refused(model(17, graph).with(25, noisy), &reasons);
}

#[test]
fn endless_nesting_is_refused() {
    let endless = function("Endless", &["in"], &[node("out = local.Endless(in)")]);
    assert_refused(model(17, with_nodes(&[node("y = local.Endless(x)")])).with(25, endless), &["nest more than"]);
    let nest = |inner, _| graph(&[], &[node("y = If(x)").attribute(graph_attribute("then_branch", inner))], &["y"]);
    assert_refused(model(17, (0..200).fold(new(), nest)), &["recursion limit"]);
}

#[test]
fn damage_to_any_byte_is_an_error_or_another_model() {
    let kernel = new().with(1, "kernel_shape").int(8, 2).int(20, 7);
    let nodes = [node("c = Conv(x, w)"), node("p = MaxPool(c)").attribute(kernel), node("y = Reshape(p, s)")];
    let graph = graph(&[value("x", FLOAT, &["n", "1", "4"])], &nodes, &["y"])
        .initializer(tensor("w", FLOAT, &[1, 1, 2]).with(9, [1; 8]))
        .initializer(tensor("s", INT64, &[2]).int(7, 0).int(7, -1));
    let (Message(whole), compiler) = (model(17, graph), Compiler::default().backend(Backend::Interpreter));
    let compiles = |bytes: Vec<u8>| compiler.compile(Program::from_bytes("m.onnx", bytes).unwrap()).is_ok();
    assert!(compiles(whole.clone()));
    for position in 0..whole.len() {
        assert!(!compiles(whole[..position].to_vec()), "the first {position} bytes were accepted");
        for flipped in [1, 2, 0x80] {
            let mut damaged = whole.clone();
            damaged[position] ^= flipped;
            compiles(damaged);
        }
    }
}
