//! Branches and loops, and that tensors behave as values however their memory is shared.

use crate::harness::Program;

/// Runs `check` on a function with `T` as a tensor that fits in registers, one that does not, and a dynamic one.
/// `check` also gets a way to write the tensor whose elements are all one number.
fn for_each_representation(text: &str, check: impl Fn(&Program, &dyn Fn(i64) -> String)) {
    for (ty, count) in [("tensor<2xi32>", 2), ("tensor<301xi32>", 301), ("tensor<?xi32>", 7)] {
        check(&Program::new(&text.replace('T', ty)), &|value| format!("{value} ").repeat(count));
    }
}

#[test]
fn results_may_repeat_each_other_and_the_arguments() {
    let text = "(%x: T) -> (T, T, T, T) {
       %y = graph.neg %x : T
       return %y, %x, %y, %x : T, T, T, T
     }";
    for_each_representation(text, |program, all| {
        program.gives(&[&all(3)], &[&all(-3), &all(3), &all(-3), &all(3)]);
    });
}

#[test]
fn an_update_leaves_the_old_tensor_as_it_was() {
    let text = "(%x: T, %v: i32) -> (T, i32, i32) {
       %y = graph.neg %x : T
       %new_x = graph.insert %x[1] with %v : T
       %new_y = graph.insert %y[1] with %v : T
       %gap = graph.sub %new_x, %new_y : T
       %first = graph.extract %gap[0] : T
       %second = graph.extract %gap[1] : T
       return %y, %first, %second : T, i32, i32
     }";
    for_each_representation(text, |program, all| {
        program.gives(&[&all(3), "9"], &[&all(-3), "6", "0"]);
    });
}

#[test]
fn a_branch_may_give_an_argument_that_is_then_changed() {
    let text = "(%which: i1, %x: T) -> (T, T) {
       %chosen = scan.if %which -> T {
         scan.yield %x : T
       } else {
         %y = graph.neg %x : T
         scan.yield %y : T
       }
       %last = scan.for %i = 0 to 3 state(%s = %chosen : T) {
         %next = graph.add %s, %chosen : T
         scan.yield %next : T
       }
       return %chosen, %last : T, T
     }";
    for_each_representation(text, |program, all| {
        program.gives(&["1", &all(3)], &[&all(3), &all(12)]).gives(&["0", &all(3)], &[&all(-3), &all(-12)]);
    });
}

#[test]
fn states_rotate() {
    let text = "(%n: index, %x: T, %y: T, %z: T) -> (T, T, T) {
       %p, %q, %r = scan.for %i = 0 to %n state(%a = %x : T, %b = %y : T, %c = %z : T) {
         scan.yield %b, %c, %a : T, T, T
       }
       return %p, %q, %r : T, T, T
     }";
    for_each_representation(text, |program, all| {
        let [x, y, z] = [1, 2, 3].map(all);
        program.gives(&["-1", &x, &y, &z], &[&x, &y, &z]);
        program.gives(&["1", &x, &y, &z], &[&y, &z, &x]).gives(&["5", &x, &y, &z], &[&z, &x, &y]);
    });
}

#[test]
fn states_that_start_as_one_value_go_separate_ways() {
    let text = "(%n: index, %x: T) -> (T, T) {
       %p, %q = scan.scan %t to %n state(%a = %x : T, %b = %x : T) {
         %sum = graph.add %a, %b : T
         scan.next %b, %sum : T, T
       }
       return %p, %q : T, T
     }";
    for_each_representation(text, |program, all| {
        program.gives(&["0", &all(1)], &[&all(1), &all(1)]).gives(&["9", &all(1)], &[&all(55), &all(89)]);
        program.fails(&["-1", &all(1)], "negative");
    });
}

#[test]
fn a_step_may_yield_one_value_twice_or_an_outer_one() {
    let text = "(%n: index, %x: T, %y: T) -> (T, T, T) {
       %p, %q, %r = scan.for %i = 0 to %n state(%a = %x : T, %b = %x : T, %c = %x : T) {
         %partial = graph.add %a, %b : T
         %sum = graph.add %partial, %c : T
         scan.yield %sum, %sum, %y : T, T, T
       }
       return %p, %q, %r : T, T, T
     }";
    for_each_representation(text, |program, all| {
        program.gives(&["3", &all(1), &all(10)], &[&all(42), &all(42), &all(10)]);
    });
}

#[test]
fn a_while_loop_swaps_its_states() {
    let text = "(%x: T, %y: T) -> T {
       %zero = graph.constant 0 : i32
       %divisor, %rest = scan.while state(%a = %x : T, %b = %y : T) {
         %first = graph.extract %b[0] : T
         %goes_on = graph.compare ne, %first, %zero : i32
         scan.yield %goes_on : i1
       } do {
         %remainder = graph.rem %a, %b : T
         scan.yield %b, %remainder : T, T
       }
       return %divisor : T
     }";
    for_each_representation(text, |program, all| {
        program.gives(&[&all(462), &all(1071)], &[&all(21)]).gives(&[&all(5), &all(0)], &[&all(5)]);
    });
}

#[test]
fn a_step_reads_the_whole_state_before_it_writes_any() {
    let text = "(%x: T, %v: i32) -> i32 {
       %start = graph.insert %x[0] with %v : T
       %last = scan.for %i = 0 to 3 state(%s = %start : T) {
         %mirrored = graph.reverse %s dims [0] : T
         %partial = graph.add %s, %s : T
         %next = graph.sub %partial, %mirrored : T
         scan.yield %next : T
       }
       %first = graph.extract %last[0] : T
       return %first : i32
     }";
    for_each_representation(text, |program, all| {
        program.gives(&[&all(0), "1"], &["14"]);
    });
}

#[test]
fn only_the_branch_that_is_taken_runs() {
    Program::new(
        r#"(%case: index, %x: tensor<3xf32>, %i: index) -> f32 {
           %never = graph.constant false
           %zero = graph.constant 0.0 : f32
           %r = scan.switch %case -> f32 case {
             %v = graph.extract %x[%i] : tensor<3xf32>
             scan.yield %v : f32
           } case {
             scan.assert %never, "the second case ran"
             scan.yield %zero : f32
           } default {
             scan.yield %zero : f32
           }
           return %r : f32
         }"#,
    )
    .gives(&["0", "1 2 3", "2"], &["3"])
    .fails(&["0", "1 2 3", "3"], "out of range")
    .fails(&["1", "1 2 3", "0"], "the second case ran")
    .gives(&["2", "1 2 3", "1000000000000"], &["0"])
    .gives(&["-1", "1 2 3", "min"], &["0"])
    .gives(&["4294967296", "1 2 3", "max"], &["0"]);
}

#[test]
fn a_loop_without_steps_runs_nothing_of_its_body() {
    Program::new(
        "(%n: index, %x: tensor<?xf32>, %i: index, %start: f32) -> f32 {
           %r = scan.for %step = 0 to %n state(%s = %start : f32) {
             %v = graph.extract %x[%i] : tensor<?xf32>
             %next = graph.add %s, %v : f32
             scan.yield %next : f32
           }
           return %r : f32
         }",
    )
    .gives(&["0", "", "1000000000000", "7"], &["7"])
    .gives(&["3", "1 2", "1", "7"], &["13"])
    .fails(&["1", "", "0", "7"], "out of range");
}

#[test]
fn a_position_near_the_largest_index_does_not_wrap() {
    Program::new(
        "(%from: index, %to: index) -> index {
           %r = scan.for %i = %from to %to step 4 state(%last = %from : index) {
             scan.yield %i : index
           }
           return %r : index
         }",
    )
    .gives(&["-3", "6"], &["5"])
    .gives(&["9223372036854775801", "max"], &["9223372036854775805"]);
}

#[test]
fn a_scan_has_directions_and_taps() {
    Program::new(
        "(%n: index, %xs: tensor<?xi32>, %start: tensor<2xi32>) -> (tensor<2xi32>, tensor<?xi32>) {
           %last, %trace = scan.scan %t to %n
               sequence(%x, %ahead = %xs backward taps [0, 1] : tensor<?xi32>)
               state(%old = %start taps [-2] : tensor<2xi32>)
               trace(backward tensor<?xi32>) {
             %product = graph.mul %x, %ahead : tensor<i32>
             %next = graph.add %old, %product : tensor<i32>
             scan.next %next : tensor<i32> emit %next : tensor<i32>
           }
           return %last, %trace : tensor<2xi32>, tensor<?xi32>
         }",
    )
    .gives(&["3", "1 2 3 4", "100 200"], &["206 114", "114 206 112"])
    .gives(&["1", "1 2 3 4", "100 200"], &["200 112", "112"])
    .gives(&["0", "", "100 200"], &["100 200", ""])
    .fails(&["4", "1 2 3 4", "100 200"], "too short");
}

#[test]
fn a_sequence_that_is_too_short_fails_even_if_it_is_not_read() {
    Program::new(
        "(%n: index, %xs: tensor<?xi32>, %start: i32) -> i32 {
           %last = scan.scan %t to %n sequence(%x = %xs : tensor<?xi32>) state(%sum = %start : i32) {
             %next = graph.add %sum, %sum : i32
             scan.next %next : i32
           }
           return %last : i32
         }",
    )
    .gives(&["2", "7 7", "1"], &["4"])
    .fails(&["3", "7 7", "1"], "too short");
}

#[test]
fn a_trace_grows_until_the_scan_stops() {
    let counting: Vec<_> = (1..=1000).map(|n| n.to_string()).collect();
    Program::new(
        "(%limit: i32) -> tensor<?xi32> {
           %zero = graph.constant 0 : i32
           %one = graph.constant 1 : i32
           %last, %trace = scan.scan %t state(%count = %zero : i32) trace(tensor<?xi32>) {
             %next = graph.add %count, %one : i32
             %row = graph.from_elements %next : tensor<i32>
             %done = graph.compare ge, %next, %limit : i32
             scan.next %next : i32 emit %row : tensor<i32> until %done
           }
           return %trace : tensor<?xi32>
         }",
    )
    .gives(&["0"], &["1"])
    .gives(&["1000"], &[&counting.join(" ")]);
}

/// Two traces of `%row + step`, the second backward, until the step `%last`. `bound` may limit the steps.
fn growing_traces(bound: &str) -> Program {
    Program::new(&format!(
        "(%n: index, %last: index, %row: tensor<?xi32>) -> (tensor<?x?xi32>, tensor<?x?xi32>) {{
           %width = graph.dim %row, 0 : tensor<?xi32>
           %r:2 = scan.scan %t {bound} trace(tensor<?x?xi32> sizes(%width), backward tensor<?x?xi32> sizes(%width)) {{
             %step = graph.convert %t : index to i32
             %steps = graph.broadcast %step to [%width] dims [] : i32 -> tensor<?xi32>
             %sum = graph.add %row, %steps : tensor<?xi32>
             %done = graph.compare ge, %t, %last : index
             scan.next emit %sum, %sum : tensor<?xi32>, tensor<?xi32> until %done
           }}
           return %r#0, %r#1 : tensor<?x?xi32>, tensor<?x?xi32>
         }}"
    ))
}

/// What [`growing_traces`] gives for the row `0 1000` in so many steps.
fn grown_traces(steps: i64) -> [String; 2] {
    let rows = (0..steps).map(|step| format!(" {step} {}", step + 1000));
    [rows.clone().collect(), rows.rev().collect()].map(|rows: String| format!("{steps}x2:{rows}"))
}

#[test]
fn traces_grow_in_either_direction_with_rows_of_any_size() {
    for program in ["", "to 1000000000000", "to %n"].map(growing_traces) {
        for steps in [1, 16, 17, 150, 32] {
            let [forward, backward] = grown_traces(steps);
            program.gives(&["1000000000000", &(steps - 1).to_string(), "0 1000"], &[&forward, &backward]);
        }
        program.gives(&["99", "39", ""], &["40x0:", "40x0:"]);
    }
}

#[test]
fn traces_grow_no_further_than_their_bound() {
    let program = growing_traces("to %n");
    for steps in [0, 5, 16, 32, 33] {
        let [forward, backward] = grown_traces(steps);
        program.gives(&[&steps.to_string(), "999", "0 1000"], &[&forward, &backward]);
    }
    program.fails(&["-1", "999", "0 1000"], "negative");
}

#[test]
fn a_trace_starts_anew_in_each_step_of_an_outer_loop() {
    Program::new(
        "(%lasts: tensor<3xindex>) -> tensor<3xindex> {
           %sums = scan.scan %i to 3 sequence(%boxed = %lasts : tensor<3xindex>) trace(tensor<3xindex>) {
             %last = graph.extract %boxed[] : tensor<index>
             %steps = scan.scan %t trace(tensor<?xindex>) {
               %row = graph.from_elements %t : tensor<index>
               %done = graph.compare ge, %t, %last : index
               scan.next emit %row : tensor<index> until %done
             }
             %zero = graph.constant 0 : index
             %sum = graph.reduce %steps from %zero over [0] : tensor<?xindex> -> tensor<index> combine graph.add
             scan.next emit %sum : tensor<index>
           }
           return %sums : tensor<3xindex>
         }",
    )
    .gives(&["100 3 200"], &["5050 6 20100"]);
}

#[test]
fn storage_that_cannot_grow_is_an_error() {
    Program::new(
        "(%rows: index, %x: tensor<2xf64>) -> tensor<?xf64> {
           %r = structured.resize %x to %rows : tensor<2xf64>
           return %r : tensor<?xf64>
         }",
    )
    .gives(&["1", "7 8"], &["7"])
    .fails(&["-1", "7 8"], "negative")
    .fails(&["549755813888", "7 8"], "out of memory");
}
