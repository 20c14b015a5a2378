//! The counts of whole programs on the simulated GPU, and the remarks on them.

use terrace::{Compiler, CountReport, Counts, Element, Scalar, Source, Tensor};

fn count(text: &str, shape: &[i64], sample: Option<u32>) -> CountReport {
    let sizes = String::from_iter(shape.iter().map(|size| format!("{size}x")));
    let text = text.replace("ARRAY", &format!("tensor<{sizes}f32>"));
    let argument = Tensor::from_elements(Element::F32, shape, (0..).map(|i| Scalar::from((i % 13) as f32))).unwrap();
    // Strict floating point keeps a sum in one thread.
    Compiler::default().strict_fp(true).count(&Source::new("test.mlir", text), &[argument], sample).unwrap()
}

/// Checks that a report has a remark with some words, which points to the line that ends in `// here`.
#[track_caller]
fn assert_remarks(report: &CountReport, words: &str) {
    let remarks = report.remarks();
    let remark = remarks.iter().find(|remark| remark.message().contains(words)).unwrap_or_else(|| panic!("{report}"));
    let (source, span) = remark.location().span().unwrap();
    assert!(source.text()[span.start..].lines().next().unwrap().ends_with("// here"), "{remark}");
}

const NEGATE: &str = "func.func @main(%x: ARRAY) -> ARRAY {
    %y = graph.neg %x : ARRAY
    return %y : ARRAY
}";

/// Halves an array until its first element is small.
const HALVE: &str = "func.func @main(%x: ARRAY) -> ARRAY {
    %last = scan.while state(%y = %x : ARRAY) {
      %second = graph.extract %y[1] : ARRAY
      %bound = graph.constant 0.1 : f32
      %goes_on = graph.compare gt, %second, %bound : f32 // here
      scan.yield %goes_on : i1
    } do {
      %half = graph.constant dense<0.5> : ARRAY
      %next = graph.mul %y, %half : ARRAY
      scan.yield %next : ARRAY
    }
    return %last : ARRAY
}";

#[test]
fn a_map_makes_one_pass_and_has_no_remark() {
    for sample in [None, Some(4)] {
        let report = count(NEGATE, &[1 << 18], sample);
        let Counts { sectors_moved, sectors_needed, launches, waits, skipped_blocks, .. } = report.total();
        assert_eq!((sectors_moved, sectors_needed, launches, waits), (1 << 16, 1 << 16, 1, 1));
        assert_eq!(skipped_blocks > 0, sample.is_some());
        assert!(report.remarks().is_empty(), "{report}");
    }
}

#[test]
fn a_sum_in_one_thread_leaves_the_gpu_idle() {
    let text = "func.func @main(%x: ARRAY) -> tensor<f32> {
        %zero = graph.constant 0.0 : f32
        %sum = graph.reduce %x from %zero over [0] : ARRAY -> tensor<f32> combine graph.add // here
        return %sum : tensor<f32>
    }";
    assert_remarks(&count(text, &[50_000], None), "holds 100% of the work but keeps 0% of the GPU busy");
    assert!(count(text, &[50], None).remarks().is_empty());
}

#[test]
fn a_column_is_not_read_coalesced() {
    let text = "func.func @main(%x: ARRAY) -> tensor<100000xf32> {
        %y = structured.generate (%i < 100000) -> tensor<100000xf32> { // here
          %element = graph.extract %x[%i, 0] : ARRAY
          graph.yield %element : f32
        }
        return %y : tensor<100000xf32>
    }";
    assert_remarks(&count(text, &[100_000, 8], Some(8)), "ask for 4.5 times the sectors");
}

#[test]
fn a_loop_that_asks_the_device_waits_at_each_step_and_is_never_sampled() {
    let report = count(HALVE, &[100_000], Some(1));
    assert_remarks(&report, "waits for the GPU at each step of a loop, 5 times");
    assert_eq!(report.total().skipped_blocks, 0);
}
