//! Programs that other compilers got wrong. Each stands for a kind of fault, and runs on every backend.

#[path = "semantics/harness.rs"]
mod harness;

use harness::{Program, assert_close, compile, function};
use terrace::{Backend, Compiler, Element, Scalar, Tensor};

fn tensor(shape: &[i64], elements: impl IntoIterator<Item = f64>) -> Tensor {
    Tensor::from_elements(Element::F64, shape, elements.into_iter().map(Scalar::from)).unwrap()
}

/// Checks a function's result and its gradients, with and without checkpoints.
#[track_caller]
fn check_gradients(text: &str, wrt: &[usize], arguments: &[Tensor], expected: &[Tensor]) {
    let llvm = cfg!(feature = "llvm").then_some(Backend::Llvm);
    for backend in [Backend::Interpreter, Backend::Cranelift].into_iter().chain(llvm) {
        for checkpoint in [false, true] {
            let compiler = Compiler::default().backend(backend).gradients(wrt.iter().copied()).checkpoint(checkpoint);
            let found = compile(&compiler, text).run(arguments).unwrap();
            assert_close(&found, expected, 1e-10, &format!("{backend:?}, checkpoint: {checkpoint}"));
        }
    }
}

#[test]
fn no_steps_leave_the_state_as_it_started() {
    for steps in ["0", "%n"] {
        let ops = format!(
            "%r = scan.scan %t to {steps} state(%s = %x : tensor<3xf64>) {{
               %doubled = graph.add %s, %s : tensor<3xf64>
               scan.next %doubled : tensor<3xf64>
             }}"
        );
        Program::new(&function("%n: index, %x: tensor<3xf64>", &ops, "tensor<3xf64>"))
            .gives(&["0", "1 1 1"], &["1 1 1"]);
    }
}

/// Emits `%x` in each of `%n` steps.
const REPEAT: &str = "%trace = scan.scan %t to %n trace(tensor<?x3xf64>) { scan.next emit %x : tensor<3xf64> }";

#[test]
fn a_trace_of_no_steps_has_no_last_row() {
    let ops = format!(
        "{REPEAT}
         %rows = graph.dim %trace, 0 : tensor<?x3xf64>
         %r = graph.slice %trace[%rows - 1, 0] sizes [1, 3] strides [1, 1] : tensor<?x3xf64> -> tensor<1x3xf64>"
    );
    Program::new(&function("%n: index, %x: tensor<3xf64>", &ops, "tensor<1x3xf64>"))
        .gives(&["2", "1 2 3"], &["1 2 3"])
        .fails(&["0", "1 2 3"], "out of range");
}

#[test]
fn a_trace_of_no_steps_keeps_the_shape_of_its_rows() {
    Program::new(&function("%n: index, %x: tensor<3xf64>", &REPEAT.replace("%trace", "%r"), "tensor<?x3xf64>"))
        .gives(&["0", "1 2 3"], &["0x3:"]);
}

#[test]
fn taps_reach_further_back_than_the_part_of_the_trace_that_is_kept() {
    let scan = "%start = graph.constant dense<0> : tensor<3xi32>
                %zero = graph.constant dense<0> : tensor<i32>
                %last, %trace = scan.scan %t to 5 sequence(%x = %xs : tensor<5xi32>)
                    state(%a, %b, %c = %start taps [-3, -2, -1] : tensor<3xi32>) trace(tensor<5xi32>) {
                  %older = graph.or %a, %b : tensor<i32>
                  %any = graph.or %older, %c : tensor<i32>
                  %is_set = graph.compare ne, %any, %zero : tensor<i32>
                  %y = graph.select %is_set, %zero, %x : tensor<i32>
                  scan.next %y : tensor<i32> emit %y : tensor<i32>
                }";
    for (first, expected) in [(0, "1 0 0 0 1"), (3, "0 1"), (4, "1")] {
        let (count, ty) = (5 - first, format!("tensor<{}xi32>", 5 - first));
        let ops =
            format!("{scan}\n%r = graph.slice %trace[{first}] sizes [{count}] strides [1] : tensor<5xi32> -> {ty}");
        Program::new(&function("%xs: tensor<5xi32>", &ops, &ty)).gives(&["1 1 1 1 1"], &[expected]);
    }
}

#[test]
fn steps_after_an_early_stop_have_no_gradient() {
    let ops = "%start = graph.constant dense<0.2> : tensor<f64>
               %growth = graph.constant dense<1.3> : tensor<f64>
               %limit = graph.constant 5.0 : f64
               %zero = graph.constant 0.0 : f64
               %last, %trace = scan.scan %t to 12
                   sequence(%y = %ys : tensor<12xf64>) state(%x = %start : tensor<f64>) trace(tensor<?xf64>) {
                 %next = graph.fma %growth, %x, %y : tensor<f64>
                 %level = graph.extract %next[] : tensor<f64>
                 %done = graph.compare gt, %level, %limit : f64
                 scan.next %next : tensor<f64> emit %next : tensor<f64> until %done
               }
               %r = graph.reduce %trace from %zero over [0] : tensor<?xf64> -> tensor<f64> combine graph.add";
    let ys = (0..12).map(|j| 0.4 + 0.5 * f64::from(j) / 11.0);
    let (_, sum) = ys.clone().take(6).fold((0.2, 0.0), |(x, sum), y| (1.3 * x + y, sum + 1.3 * x + y));
    let gradient = (0..12).map(|j| if j < 6 { (1.3_f64.powi(6 - j) - 1.0) / 0.3 } else { 0.0 });
    let text = function("%ys: tensor<12xf64>", ops, "tensor<f64>");
    check_gradients(&text, &[0], &[tensor(&[12], ys)], &[tensor(&[], [sum]), tensor(&[12], gradient)]);
}

#[test]
fn the_third_derivative_of_a_loop() {
    let text = "(%x: f64) -> f64 {
                  %y, %second = autodiff.reverse @first(%x) wrt [0] : (f64) -> (f64, f64)
                  return %second : f64
                }
                func.func private @first(%x: f64) -> f64 {
                  %y, %first = autodiff.reverse @power(%x) wrt [0] : (f64) -> (f64, f64)
                  return %first : f64
                }
                func.func private @power(%x: f64) -> f64 {
                  %y = scan.scan %t to 4 state(%s = %x : f64) {
                    %square = graph.mul %s, %s : f64
                    scan.next %square : f64
                  }
                  return %y : f64
                }";
    let [x, second, third] = [0.95, 240.0 * 0.95_f64.powi(14), 3360.0 * 0.95_f64.powi(13)].map(|x| tensor(&[], [x]));
    check_gradients(text, &[0], &[x], &[second, third]);
}

#[test]
fn the_arm_that_is_not_taken_adds_nothing_to_the_gradient() {
    let ops = "%zero = graph.constant 0.0 : f64
               %one = graph.constant 1.0 : f64
               %positive = graph.compare gt, %x, %zero : f64
               %r = scan.if %positive -> f64 {
                 %sum = graph.add %x, %one : f64
                 scan.yield %sum : f64
               } else {
                 %e = graph.exp %x : f64
                 scan.yield %e : f64
               }";
    let [x, y, slope] = [1000.0, 1001.0, 1.0].map(|x| tensor(&[], [x]));
    check_gradients(&function("%x: f64", ops, "f64"), &[0], &[x], &[y, slope]);
}

/// The log-likelihood of a hidden Markov model with two states and Gaussian emissions, computed with logarithms.
const HMM: &str = "
    (%log_transition: tensor<2x2xf64>, %means: tensor<2xf64>, %observed: tensor<?xf64>) -> f64 {
      %start = graph.constant dense<0.0> : tensor<2xf64>
      %half = graph.constant dense<-0.5> : tensor<2xf64>
      %steps = graph.dim %observed, 0 : tensor<?xf64>
      %last = scan.scan %t to %steps sequence(%y = %observed : tensor<?xf64>) state(%alpha = %start : tensor<2xf64>) {
        %from = graph.broadcast %alpha to [2, 2] dims [0] : tensor<2xf64> -> tensor<2x2xf64>
        %paths = graph.add %from, %log_transition : tensor<2x2xf64>
        %moved = call @log_sum_exp(%paths) : (tensor<2x2xf64>) -> tensor<2xf64>
        %ys = graph.broadcast %y to [2] dims [] : tensor<f64> -> tensor<2xf64>
        %error = graph.sub %ys, %means : tensor<2xf64>
        %square = graph.mul %error, %error : tensor<2xf64>
        %next = graph.fma %half, %square, %moved : tensor<2xf64>
        scan.next %next : tensor<2xf64>
      }
      %columns = graph.broadcast %last to [2, 2] dims [0] : tensor<2xf64> -> tensor<2x2xf64>
      %totals = call @log_sum_exp(%columns) : (tensor<2x2xf64>) -> tensor<2xf64>
      %total = graph.extract %totals[0] : tensor<2xf64>
      return %total : f64
    }
    func.func private @log_sum_exp(%x: tensor<2x2xf64>) -> tensor<2xf64> {
      %zero = graph.constant 0.0 : f64
      %lowest = graph.constant 0xFFF0000000000000 : f64
      %top = graph.reduce %x from %lowest over [0] : tensor<2x2xf64> -> tensor<2xf64> combine graph.max
      %tops = graph.broadcast %top to [2, 2] dims [1] : tensor<2xf64> -> tensor<2x2xf64>
      %shifted = graph.sub %x, %tops : tensor<2x2xf64>
      %e = graph.exp %shifted : tensor<2x2xf64>
      %sum = graph.reduce %e from %zero over [0] : tensor<2x2xf64> -> tensor<2xf64> combine graph.add
      %log = graph.log %sum : tensor<2xf64>
      %r = graph.add %log, %top : tensor<2xf64>
      return %r : tensor<2xf64>
    }";

/// The results for [`HMM`] by the forward-backward algorithm, on rescaled probabilities. The gradients are the expected
/// number of each transition, and the expected error in each state.
fn forward_backward(transition: [[f64; 2]; 2], means: [f64; 2], observed: &[f64]) -> [Tensor; 3] {
    let weight = |y: f64, i: usize, j: usize| transition[i][j] * (-0.5 * (y - means[j]).powi(2)).exp();
    let (mut alpha, mut history) = ([1.0; 2], Vec::new());
    for &y in observed {
        let next = [0, 1].map(|j| alpha[0] * weight(y, 0, j) + alpha[1] * weight(y, 1, j));
        let scale = next[0] + next[1];
        history.push((y, alpha, scale));
        alpha = next.map(|p| p / scale);
    }
    let (mut beta, mut counts, mut errors) = ([1.0; 2], [0.0; 4], [0.0; 2]);
    for &(y, alpha, scale) in history.iter().rev() {
        let onward = |i: usize, j: usize| weight(y, i, j) * beta[j] / scale;
        for (i, j) in [(0, 0), (0, 1), (1, 0), (1, 1)] {
            counts[2 * i + j] += alpha[i] * onward(i, j);
            errors[j] += alpha[i] * onward(i, j) * (y - means[j]);
        }
        beta = [0, 1].map(|i| onward(i, 0) + onward(i, 1));
    }
    [tensor(&[], [history.iter().map(|(.., scale)| scale.ln()).sum()]), tensor(&[2, 2], counts), tensor(&[2], errors)]
}

#[test]
fn a_gradient_stays_finite_where_probabilities_underflow() {
    let (transition, means) = ([[0.9, 0.1], [0.3, 0.7]], [-0.5, 1.0]);
    let observed: Vec<_> = (0..300).map(|t| 5.0 * (0.7 * f64::from(t)).sin()).collect();
    let expected = forward_backward(transition, means, &observed);
    assert!(expected[0].get(0).to_f64() < -1000.0);
    let logs = transition.as_flattened().iter().map(|p| p.ln());
    check_gradients(HMM, &[0, 1], &[tensor(&[2, 2], logs), tensor(&[2], means), tensor(&[300], observed)], &expected);
}

#[test]
fn groups_of_loops_may_feed_each_other() {
    let add = |result: &str, steps: u32, term: &str| {
        format!(
            "{result} = scan.scan %t to {steps} state(%s = %x : i64) {{
               %next = graph.add %s, {term} : i64
               scan.next %next : i64
             }}\n"
        )
    };
    // Merging `%a` with `%c` and `%b` with `%d` would make each pair wait for the other.
    let loops = [add("%a", 15, "%x"), add("%b", 14, "%x"), add("%c", 15, "%b"), add("%d", 14, "%a")].concat();
    Program::new(&format!("(%x: i64) -> (i64, i64) {{ {loops} return %c, %d : i64, i64 }}"))
        .gives(&["2"], &[&(2 + 15 * 30).to_string(), &(2 + 14 * 32).to_string()]);
}

#[test]
fn a_branch_that_returns_an_argument_gives_a_copy() {
    let ops = "%r = scan.if %which -> tensor<100xf64> {
                 scan.yield %x : tensor<100xf64>
               } else {
                 %y = graph.neg %x : tensor<100xf64>
                 scan.yield %y : tensor<100xf64>
               }";
    let text = function("%which: i1, %x: tensor<100xf64>", ops, "tensor<100xf64>");
    let counting = || tensor(&[100], (0..100).map(f64::from));
    for backend in [Backend::Interpreter, Backend::Cranelift] {
        let arguments = [Tensor::splat(true.into(), &[]).unwrap(), counting()];
        let mut results = compile(&Compiler::default().backend(backend), &text).run(&arguments).unwrap();
        assert!(results[0] == counting());
        results[0].bytes_mut().unwrap().fill(0);
        assert!(arguments[1] == counting(), "{backend:?}");
    }
}

#[test]
fn squares_and_roots_do_not_cancel() {
    Program::new(
        "(%x: f64) -> (f64, f64) {
           %square = graph.mul %x, %x : f64
           %root_of_square = graph.sqrt %square : f64
           %root = graph.sqrt %x : f64
           %square_of_root = graph.mul %root, %root : f64
           return %root_of_square, %square_of_root : f64, f64
         }",
    )
    .gives(&["-3"], &["3", "nan"]);
}

#[test]
fn a_size_of_one_broadcasts_only_if_it_is_static() {
    let gradient = |ty: &str| {
        Program::new(&format!(
            "(%x: {ty}) -> {ty} {{
               %y, %gradient = autodiff.reverse @sum(%x) wrt [0] : ({ty}) -> (tensor<f64>, {ty})
               return %gradient : {ty}
             }}
             func.func private @sum(%x: {ty}) -> tensor<f64> {{
               %zero = graph.constant 0.0 : f64
               %all = graph.broadcast %x to [3, 5] dims [1] : {ty} -> tensor<3x5xf64>
               %sum = graph.reduce %all from %zero over [0, 1] : tensor<3x5xf64> -> tensor<f64> combine graph.add
               return %sum : tensor<f64>
             }}"
        ))
    };
    gradient("tensor<1xf64>").gives(&["2"], &["15"]);
    gradient("tensor<?xf64>").gives(&["1 2 3 4 5"], &["3 3 3 3 3"]).fails(&["2"], "cannot ");
}

#[test]
fn the_maximum_of_nothing_is_the_initial_value() {
    for ty in ["tensor<2x0xf32>", "tensor<2x?xf32>"] {
        let ops = format!("%r = graph.reduce %x from %start over [1] : {ty} -> tensor<2xf32> combine graph.max");
        Program::new(&function(&format!("%x: {ty}, %start: f32"), &ops, "tensor<2xf32>"))
            .gives(&["2x0:", "-inf"], &["-inf -inf"]);
    }
}

#[test]
fn a_trivial_loop_takes_its_last_step() {
    let ops = "%one = graph.constant 1 : i32
               %five = graph.constant 5 : i32
               %r = scan.while state(%i = %one : i32) {
                 %goes_on = graph.compare le, %i, %five : i32
                 scan.yield %goes_on : i1
               } do {
                 %next = graph.add %i, %one : i32
                 scan.yield %next : i32
               }";
    Program::new(&function("", ops, "i32")).gives(&[], &["6"]);
}
