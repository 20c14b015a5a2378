//! What the simulator counts, on kernels whose counts can be worked out by hand.

use terrace_gpu_sim::Simulator;
use terrace_native::{Counter, Counts};

use crate::harness::{around_kernel, load_on, parse, row};

/// The counts of a kernel [thus wrapped](around_kernel).
fn count_sample(blocks: usize, threads: usize, kernel: &str, sample: Option<u32>) -> Counts {
    let (module, counter) = (parse(&around_kernel(blocks, threads, kernel)), Counter::default());
    counter.set_sample(sample);
    let mut caller = load_on(&module, Simulator::new(&module).unwrap().counting(counter.clone())).unwrap();
    caller.call(&[row(0..(blocks * threads) as i64)]).unwrap();
    counter.take()
}

fn count(blocks: usize, threads: usize, kernel: &str) -> Counts {
    count_sample(blocks, threads, kernel, None)
}

/// Those requested, those if coalesced, those moved and those needed.
fn sectors(counts: Counts) -> [u64; 4] {
    [counts.sectors_requested, counts.sectors_if_coalesced, counts.sectors_moved, counts.sectors_needed]
}

const COPY: &str = "%v = buffer.load %x[%i] : !row
    buffer.store %v, %y[%i] : !row";

/// Copies after `%j` has been set to `%i * stride % size`.
fn strided_copy(stride: usize, size: usize) -> String {
    format!(
        "%stride = arith.constant {stride} : index
         %size = arith.constant {size} : index
         %far = arith.muli %i, %stride : index
         %j = arith.remui %far, %size : index
         %v = buffer.load %x[%j] : !row
         buffer.store %v, %y[%i] : !row"
    )
}

#[test]
fn a_copy_moves_what_it_needs() {
    let counts = count(4, 64, COPY);
    assert_eq!(sectors(counts), [64; 4]);
    assert_eq!((counts.launches, counts.blocks, counts.threads, counts.waits), (1, 4, 256, 1));
    // Two for `%i`, and an address and an access for each of the load and the store.
    assert_eq!((counts.longest_chain, counts.instructions), (6, 6 * 256));
}

#[test]
fn a_stride_wastes_sectors_unless_the_cache_still_holds_them() {
    // Each thread reads a sector of its own, and each of the 32 is read eight times.
    assert_eq!(sectors(count(4, 64, &strided_copy(9, 256)))[1..], [64, 64, 64]);
    assert_eq!(sectors(count(4, 64, &strided_copy(8, 256))), [256 + 32, 64, 32 + 32, 4 + 32]);
    // The cache of a block of 64 threads holds 512 sectors, and here 1,024 lie between two uses of one.
    assert_eq!(sectors(count(128, 64, &strided_copy(8, 8192))), [8192 + 1024, 2048, 8192 + 1024, 128 + 1024]);
}

#[test]
fn a_word_that_all_threads_read_is_one_sector() {
    assert_eq!(sectors(count(1, 64, &strided_copy(0, 1))), [2 + 8, 2 + 8, 1 + 8, 1 + 8]);
}

#[test]
fn words_of_one_bank_take_a_pass_each() {
    for (element, stride, expected) in [
        ("i32", 1, (1, 0)),
        ("i32", 2, (1, 1)),
        ("i32", 32, (1, 31)),
        ("i32", 33, (1, 0)),
        ("i64", 1, (2, 0)),
        ("i64", 4, (2, 6)),
    ] {
        let kernel = format!(
            "%shared = kernel.shared : memref<2048x{element}>
             %zero = arith.constant 0 : {element}
             buffer.store %zero, %shared[%thread * {stride}] : memref<2048x{element}>
             {COPY}"
        );
        let counts = count(1, 32, &kernel);
        assert_eq!((counts.shared_accesses, counts.bank_conflicts), expected, "{element} by {stride}");
    }
}

#[test]
fn the_longest_chain_is_that_of_the_thread_that_loops_most() {
    let looping = |end: &str| count(2, 32, &format!("scan.for %k = 0 to {end} {{ scan.yield }}\n{COPY}"));
    let (never, unevenly) = (looping("0"), looping("%i"));
    // Each step has a comparison and an increment.
    assert_eq!(unevenly.longest_chain - never.longest_chain, 2 * 63);
    assert_eq!(unevenly.instructions - never.instructions, 2 * (0..64).sum::<u64>());
}

#[test]
fn a_sample_stands_for_the_launch() {
    let (all, mut sampled) = (count(100, 64, COPY), count_sample(100, 64, COPY, Some(7)));
    assert_eq!(std::mem::take(&mut sampled.skipped_blocks), 93);
    assert_eq!(sampled, all);
}

#[test]
fn all_blocks_run_if_data_decides_an_address_or_a_loop() {
    let loaded = "%loaded = buffer.load %x[%i] : !row\n%j = arith.index_cast %loaded : i32 to index";
    let carried = "%last = scan.for %k = 0 to 2 state(%at = %i : index) {
          %unused = buffer.load %x[%at] : !row
          scan.yield %j : index
        }";
    for use_of_data in ["%w = buffer.load %x[%j] : !row", "scan.for %k = 0 to %j { scan.yield }", carried] {
        assert_eq!(count_sample(4, 32, &format!("{loaded}\n{use_of_data}\n{COPY}"), Some(1)).skipped_blocks, 0);
    }
    assert_eq!(count_sample(4, 32, &format!("{loaded}\n{COPY}"), Some(1)).skipped_blocks, 3);
}
