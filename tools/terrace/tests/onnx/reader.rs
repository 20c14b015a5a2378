//! Names, types, data, inner graphs, local functions and inputs that must be known.

use std::process::Command;

use terrace::{Complex, Element, Error, Tensor};

use crate::model::*;

#[test]
fn names_are_kept_and_one_compilation_serves_all_sizes() {
    let inputs = [value("x", FLOAT, &["batch", "2"]), value("w", FLOAT, &["2"]), value("y", FLOAT, &["batch", "1"])];
    let nodes = [node("xw = Mul(x, w)"), node("sum = Add(xw, y)")];
    let weights = tensor("w", FLOAT, &[2]).float(4, 10.0).float(4, 100.0);
    let program = model(17, graph(&inputs, &nodes, &["sum"]).initializer(weights)).compile().unwrap();
    assert_eq!(
        program.signature().to_string(),
        "@main(x: tensor<?x2xf32>, y: tensor<?x1xf32>) -> (sum: tensor<?x2xf32>)"
    );

    let (x, y) = (floats(&[2, 2], &[1.0, 2.0, 3.0, 4.0]), floats(&[2, 1], &[5.0, 6.0]));
    assert_eq!(program.run(&[x, y]).unwrap(), [floats(&[2, 2], &[15.0, 205.0, 36.0, 406.0])]);
    assert_eq!(program.run(&[floats(&[0, 2], &[]), floats(&[0, 1], &[])]).unwrap(), [floats(&[0, 2], &[])]);
}

#[test]
fn sizes_of_one_name_may_differ() {
    let inputs = [value("x", FLOAT, &["n"]), value("y", FLOAT, &["n"])];
    let program = model(17, graph(&inputs, &[node("sum = Add(x, y)")], &["sum"])).compile().unwrap();
    let (one, two) = (floats(&[1], &[1.0]), floats(&[2], &[2.0, 3.0]));
    let mut caller = program.caller().unwrap();
    for _ in 0..2 {
        assert_eq!(caller.call(&[two.clone(), two.clone()]).unwrap(), [floats(&[2], &[4.0, 6.0])]);
        assert_eq!(caller.call(&[one.clone(), two.clone()]).unwrap(), [floats(&[2], &[3.0, 4.0])]);
    }
    assert!(matches!(caller.call(&[two, floats(&[3], &[])]), Err(Error::Run(_))));
}

#[test]
fn sizes_of_one_name_may_differ_beside_an_input_that_decides_a_rank() {
    let inputs = [value("x", FLOAT, &["n", "n"]), value("axes", INT64, &["1"])];
    let program = model(17, graph(&inputs, &[node("y = ReduceSum(x, axes)")], &["y"])).compile().unwrap();
    let arguments = [floats(&[1, 2], &[1.0, 2.0]), array(Element::I64, &[1], &[1.0])];
    assert_eq!(program.run(&arguments).unwrap(), [floats(&[1, 1], &[3.0])]);
}

#[test]
fn outputs_without_names_do_not_make_an_old_batch_normalization_train() {
    let inputs = [value("x", FLOAT, &["2", "1"]), value("one", FLOAT, &["1"]), value("zero", FLOAT, &["1"])];
    let inference = node("y = BatchNormalization(x, one, zero, zero, one)").each(2, [""; 4]);
    let inference = inference.attribute(float_attribute("epsilon", 0.0));
    let program = model(12, graph(&inputs, &[inference], &["y"])).compile().unwrap();
    let x = floats(&[2, 1], &[1.0, 3.0]);
    assert_eq!(program.run(&[x.clone(), floats(&[1], &[1.0]), floats(&[1], &[0.0])]).unwrap(), [x]);
}

#[test]
fn sizes_without_names_may_differ() {
    let inputs = [value("x", FLOAT, &["?"]), value("y", FLOAT, &["?"]), value("z", FLOAT, &["-1"])];
    let program = model(17, graph(&inputs, &[node("sum = Sum(x, y, z)")], &["sum"])).compile().unwrap();
    let (one, two) = (floats(&[1], &[1.0]), floats(&[2], &[2.0, 3.0]));
    assert_eq!(program.run(&[one.clone(), two.clone(), one.clone()]).unwrap(), [floats(&[2], &[4.0, 5.0])]);
    assert!(matches!(program.run(&[one, two, floats(&[3], &[])]), Err(Error::Run(_))));
}

#[test]
fn each_field_of_a_tensor_is_read() {
    let cases = [
        (tensor("t", 3, &[1]).int(5, -2), array(Element::I8, &[1], &[-2.0])),
        (tensor("t", 10, &[]).int(5, 0xC100), array(Element::F16, &[], &[-2.5])),
        (tensor("t", BOOL, &[2]).int(5, 2).int(5, 0), array(Element::I1, &[2], &[1.0, 0.0])),
        (tensor("t", INT64, &[1]).int(7, -7), array(Element::I64, &[1], &[-7.0])),
        (tensor("t", 12, &[1]).int(11, 4_000_000_000), array(Element::U32, &[1], &[4e9])),
        (tensor("t", 11, &[1]).with(10, 0.1_f64.to_le_bytes()), array(Element::F64, &[1], &[0.1])),
        (tensor("t", 4, &[2]).with(9, [1, 0, 0, 1]), array(Element::U16, &[2], &[1.0, 256.0])),
    ];
    for (stored, expected) in cases {
        let program = model(17, graph(&[], &[], &["t"]).initializer(stored)).compile().unwrap();
        assert_eq!(program.run(&[]).unwrap(), [expected]);
    }
}

#[test]
fn complex_numbers_are_moved_but_not_computed_with() {
    let stored = || tensor("t", 14, &[1]).float(4, 1.0).float(4, -2.0);
    let with = |text| model(17, graph(&[value("z", 14, &["1"])], &[node(text)], &["y"]).initializer(stored()));
    let joined = node("y = Concat(t, z)").attribute(new().with(1, "axis").int(3, 0).int(20, 2));
    let program = model(17, graph(&[value("z", 14, &["1"])], &[joined], &["y"]).initializer(stored()));
    let [t, z] = [Complex::new(1_f32, -2.0), Complex::new(3.0, 4.0)];
    let results = program.compile().unwrap().run(&[Tensor::new(&[1], &[z]).unwrap()]).unwrap();
    assert_eq!(results, [Tensor::new(&[2], &[t, z]).unwrap()]);
    assert!(with("y = Relu(z)").refusal().contains("it is not defined on complex<f32>"));
}

#[test]
fn inner_graphs_see_outer_names() {
    let branch = |name, text| graph_attribute(name, graph(&[], &[node(text)], &["t"]));
    let choice = node("y = If(c)")
        .attribute(branch("else_branch", "t = Neg(x)"))
        .attribute(branch("then_branch", "t = Add(x, x)"));
    let program =
        model(17, graph(&[value("c", BOOL, &[]), value("x", FLOAT, &[])], &[choice], &["y"])).compile().unwrap();
    for (condition, expected) in [(1.0, 6.0), (0.0, -3.0)] {
        let arguments = [array(Element::I1, &[], &[condition]), floats(&[], &[3.0])];
        assert_eq!(program.run(&arguments).unwrap(), [floats(&[], &[expected])]);
    }
}

pub(crate) fn function(name: &str, inputs: &[&str], nodes: &[Message]) -> Message {
    new().with(1, name).with(10, "local").each(4, inputs).with(5, "out").each(7, nodes).with(9, new().int(2, 17))
}

#[test]
fn local_functions_take_attributes_and_optional_inputs() {
    let reference = new().with(1, "alpha").with(21, "slope").int(20, 1);
    let nodes = [node("t = LeakyRelu(in)").attribute(reference), node("out = Clip(t, least)")];
    let leaky = function("Leaky", &["in", "least"], &nodes).with(11, float_attribute("slope", 0.5));
    let calls = [node("a = local.Leaky(x)"), node("b = local.Leaky(x, a)").attribute(float_attribute("slope", 0.25))];
    let program = model(17, graph(&[value("x", FLOAT, &[])], &calls, &["a", "b"])).with(25, leaky).compile().unwrap();
    assert_eq!(program.run(&[floats(&[], &[-8.0])]).unwrap(), [floats(&[], &[-4.0]), floats(&[], &[-2.0])]);
}

#[test]
fn an_input_that_decides_a_rank_is_known_at_the_call() {
    let inputs = [value("x", FLOAT, &["2", "2"]), value("axes", INT64, &["?"])];
    let sum = node("y = ReduceSum(x, axes)").attribute(new().with(1, "keepdims").int(3, 0).int(20, 2));
    let program = model(17, graph(&inputs, &[sum], &["y"])).compile().unwrap();
    let run = |axes: &[f64]| {
        program.run(&[floats(&[2, 2], &[1.0, 2.0, 3.0, 4.0]), array(Element::I64, &[axes.len() as i64], axes)])
    };
    assert_eq!(run(&[0.0]).unwrap(), [floats(&[2], &[4.0, 6.0])]);
    assert_eq!(run(&[-1.0]).unwrap(), [floats(&[2], &[3.0, 7.0])]);
    assert_eq!(run(&[0.0, 1.0]).unwrap(), [floats(&[], &[10.0])]);
    assert!(run(&[2.0]).unwrap_err().to_string().contains("there is no axis 2"));
}

#[test]
fn a_failure_at_run_time_names_its_node() {
    let inputs = [value("x", FLOAT, &["2"]), value("i", INT64, &["1"])];
    let program = model(17, graph(&inputs, &[node("y = Gather(x, i)").with(3, "lookup")], &["y"])).compile().unwrap();
    let Err(Error::Run(error)) = program.run(&[floats(&[2], &[]), array(Element::I64, &[1], &[2.0])]) else { panic!() };
    assert_eq!(error.message(), "index out of range");
    assert!(error.to_string().contains("loc(\"lookup\")"), "{error}");
}

#[test]
fn the_commands_take_a_model() {
    let folder = tempfile::tempdir().unwrap();
    let file = model(17, graph(&[value("x", FLOAT, &["n"])], &[node("y = Relu(x)")], &["y"]));
    std::fs::write(folder.path().join("m.onnx"), file).unwrap();
    let terrace = |arguments: &str| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_terrace"));
        let output = command.args(arguments.split(' ')).current_dir(&folder).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    };
    assert!(terrace("inspect m.onnx").contains("takes x: tensor<(n)xf32>"));
    terrace("compile m.onnx -o m.terrace");
    for program in ["m.onnx", "m.terrace"] {
        assert_eq!(terrace(&format!("run {program} --input x=[-1,2]")), "y: tensor<2xf32> = [0.0, 2.0]\n");
    }
}
