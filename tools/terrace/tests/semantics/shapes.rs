//! Dynamic and empty shapes, indices that are out of range, and the errors that they give.

use crate::harness::{Program, function};

/// The program whose result is that of one op. `V` and `M` stand for a vector and a matrix of any size.
#[track_caller]
fn op(arguments: &str, op: &str, result: &str) -> Program {
    let text = function(arguments, &format!("%r = graph.{op}"), result);
    Program::new(&text.replace('V', "tensor<?xf32>").replace('M', "tensor<?x?xf32>"))
}

#[test]
fn operands_must_agree_in_shape() {
    op("%x: M, %y: M", "add %x, %y : M", "M")
        .gives(&["1x2: 1 2", "1x2: 3 4"], &["1x2: 4 6"])
        .gives(&["0x3:", "0x3:"], &["0x3:"])
        .fails(&["1x2: 1 2", "2x1: 3 4"], "shapes differ")
        .fails(&["0x3:", "0x2:"], "shapes differ");
    op("%x: M, %y: M", "concatenate %x, %y along 1 : (M, M) -> M", "M")
        .gives(&["2x1: 1 2", "2x2: 3 4 5 6"], &["2x3: 1 3 4 2 5 6"])
        .gives(&["2x0:", "2x1: 1 2"], &["2x1: 1 2"])
        .fails(&["1x1: 1", "2x1: 2 3"], "shapes differ");
    op("%a: M, %x: V", "contract %a, %x batch [] x [] over [1] x [0] : (M, V) -> V", "V")
        .gives(&["2x2: 1 2 3 4", "10 1"], &["12 34"])
        .gives(&["2x0:", ""], &["0 0"])
        .fails(&["2x2: 1 2 3 4", "1"], "do not match");
}

#[test]
fn a_dynamic_size_of_one_does_not_broadcast() {
    op("%x: V, %m: index, %n: index", "broadcast %x to [%m, %n] dims [1] : V -> M", "M")
        .gives(&["1 2", "2", "2"], &["2x2: 1 2 1 2"])
        .gives(&["1 2", "0", "2"], &["0x2:"])
        .fails(&["1", "2", "2"], "cannot broadcast")
        .fails(&["1 2", "-1", "2"], "negative size");
}

#[test]
fn sizes_do_not_overflow() {
    op("%x: V, %m: index, %n: index", "reshape %x to [%m, %n] : V -> M", "M")
        .gives(&["1 2 3 4 5 6", "3", "2"], &["3x2: 1 2 3 4 5 6"])
        .fails(&["1 2 3 4 5 6", "4", "2"], "cannot reshape")
        .fails(&["1 2 3 4 5 6", "-3", "-2"], "negative size")
        .fails(&["", "4294967296", "4294967296"], "too many elements");
    op("%n: index", "iota [%n] along 0 : V", "V").gives(&["3"], &["0 1 2"]).fails(&["max"], "too many elements");
}

#[test]
fn reducing_nothing_gives_the_initial_value() {
    op("%x: M, %v: f32", "reduce %x from %v over [1] : M -> V combine graph.max", "V")
        .gives(&["2x0:", "7"], &["7 7"])
        .gives(&["0x2:", "7"], &[""])
        .gives(&["2x2: 1 9 nan 2", "7"], &["9 nan"]);
    op(
        "%x: V, %v: f32",
        "reduce_window %x from %v window [3] strides [2] dilations [1] : V -> V combine graph.add",
        "V",
    )
    .gives(&["1 2", "0"], &[""])
    .gives(&["1 2 3 4 5 6", "10"], &["16 22"]);
    op("%x: V, %v: f32", "pad %x with %v low [1] high [1] interior [2] : V -> V", "V")
        .gives(&["", "7"], &["7 7"])
        .gives(&["1 2", "7"], &["7 1 7 7 2 7"]);
}

#[test]
fn an_index_out_of_range_is_an_error() {
    let read = op("%x: V, %i: index", "extract %x[%i] : V", "f32");
    let write = op("%x: V, %i: index, %v: f32", "insert %x[%i] with %v : V", "V");
    let window = op("%x: V, %i: index, %n: index", "slice %x[%i] sizes [%n] strides [2] : V -> V", "V");
    let update = op("%x: V, %i: index, %w: V", "update %x[%i] strides [1] with %w : V into V", "V");
    read.gives(&["1 2 3", "2"], &["3"]);
    write.gives(&["1 2 3", "0", "9"], &["9 2 3"]);
    window.gives(&["1 2 3", "0", "2"], &["1 3"]).gives(&["1 2 3", "3", "0"], &[""]);
    update.gives(&["1 2 3", "1", "8 9"], &["1 8 9"]).gives(&["1 2 3", "3", ""], &["1 2 3"]);
    for wrong in ["-1", "3", "4294967296", "min", "max"] {
        read.fails(&["1 2 3", wrong], "out of range");
        write.fails(&["1 2 3", wrong, "9"], "out of range");
        window.fails(&["1 2 3", wrong, "1"], "out of range").fails(&["1 2 3", "0", wrong], "out of range");
        update.fails(&["1 2 3", wrong, "8 9"], "out of range");
    }
}

#[test]
fn a_clamped_window_moves_inside() {
    op("%x: V, %i: index", "slice %x[%i] clamped sizes [2] strides [1] : V -> tensor<2xf32>", "tensor<2xf32>")
        .gives(&["1 2 3", "min"], &["1 2"])
        .gives(&["1 2 3", "max"], &["2 3"])
        .fails(&["1", "0"], "out of range");
    op("%x: V, %i: index, %w: V", "update %x[%i] clamped strides [2] with %w : V into V", "V")
        .gives(&["1 2 3 4", "-5", "8 9"], &["8 2 9 4"])
        .gives(&["1 2 3 4", "2", "8 9"], &["1 8 3 9"]);
}

#[test]
fn gather_clamps_and_scatter_skips() {
    for (element, least) in [("i8", "-1"), ("i64", "min"), ("ui32", "3"), ("ui64", "3")] {
        let at = format!("tensor<?x{element}>");
        let (arguments, pairs) = (format!("%x: V, %at: {at}"), "tensor<?x2xf32>");
        op(&arguments, &format!("gather %x at %at axes [0] sizes [2] : V, {at} -> {pairs}"), pairs)
            .gives(&["1 2 3", "0 max 1 2"], &["1 2 2 3 2 3 2 3"])
            .gives(&["1 2", least], &["1 2"])
            .gives(&["1 2 3", ""], &[""])
            .fails(&["1", "0"], "out of range");
        let singles = "tensor<?x1xf32>";
        let scatter = format!("scatter %x at %at axes [0] with %u : (V, {at}, {singles}) -> V combine graph.sub");
        op(&format!("{arguments}, %u: {singles}"), &scatter, "V")
            .gives(&["10 20 30", &format!("2 max 0 2 {least}"), "1 2 3 4 5"], &["7 20 25"])
            .gives(&["", "0", "1"], &[""])
            .fails(&["10", "0 0", "1"], "shapes differ");
    }
}

#[test]
fn a_scattered_window_may_hang_over_the_edge() {
    let scatter = "scatter %x at %at axes [0] with %u : (V, tensor<?xi32>, M) -> V combine graph.add";
    op("%x: V, %at: tensor<?xi32>, %u: M", scatter, "V").gives(&["0 0 0", "-1 2", "2x2: 1 2 3 4"], &["2 0 3"]);
}

#[test]
fn a_state_keeps_its_shape() {
    for (head, end) in [("for %i = 0", "yield"), ("scan %i", "next")] {
        let ops = format!("%r = scan.{head} to %n state(%s = %x : V) {{ scan.{end} %y : V }}");
        Program::new(&function("%n: index, %x: V, %y: V", &ops, "V").replace('V', "tensor<?xf32>"))
            .gives(&["2", "1 2", "3 4"], &["3 4"])
            .gives(&["0", "1 2", "3"], &["1 2"])
            .fails(&["1", "1 2", "3"], "changes shape");
    }
}

#[test]
fn branches_may_differ_in_shape() {
    let ops = "%chosen = scan.if %which -> V { scan.yield %x : V } else {
                 %joined = graph.concatenate %x, %x along 0 : (V, V) -> V
                 scan.yield %joined : V
               }
               %r = graph.neg %chosen : V";
    Program::new(&function("%which: i1, %x: V", ops, "V").replace('V', "tensor<?xf32>"))
        .gives(&["1", "1 2"], &["-1 -2"])
        .gives(&["0", "1 2"], &["-1 -2 -1 -2"]);
}

#[test]
fn a_structured_op_stays_in_range() {
    let ops = "%r = structured.generate (%i < %n) -> V {
                 %v = graph.extract %x[%first - %i * 2] : V
                 graph.yield %v : f32
               }";
    Program::new(&function("%x: V, %first: index, %n: index", ops, "V").replace('V', "tensor<?xf32>"))
        .gives(&["1 2 3 4", "3", "2"], &["4 2"])
        .gives(&["", "9", "0"], &[""])
        .fails(&["1 2 3 4", "3", "3"], "out of range")
        .fails(&["1 2 3 4", "4", "1"], "out of range");
}
