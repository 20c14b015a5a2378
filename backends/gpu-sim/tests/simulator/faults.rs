//! What the simulator reports.

use terrace_core::Diagnostic;

use crate::harness::{around_kernel, assert_blames, load, row, run_kernel};

#[track_caller]
fn check(blocks: usize, threads: usize, kernel: &str, message: &str) -> Diagnostic {
    let error = run_kernel(blocks, threads, kernel).unwrap_err();
    assert_blames(&error, message);
    error
}

#[test]
fn a_read_after_a_write_needs_a_barrier() {
    let kernel = "
        %tile = kernel.shared : memref<8xi32>
        %mine = buffer.load %x[%i] : !row
        buffer.store %mine, %tile[%thread] : memref<8xi32>
        %theirs = buffer.load %tile[%thread * -1 + 7] : memref<8xi32> // here";
    let message =
        "race: this load goes to shared memory at byte 28 of 32, which thread 7 has written with no barrier in between";
    let shown = check(1, 8, kernel, message).to_string();
    assert!(shown.contains("written here") && shown.contains("in thread 0 of block 0 of @kernel0"), "{shown}");
}

#[test]
fn a_write_after_a_read_needs_a_barrier() {
    // Thread 0 has read the place too, which must not hide the other readers.
    let kernel = "
        %v = buffer.load %x[0] : !row
        buffer.store %v, %x[%i] : !row // here";
    let message = "race: this store goes to global memory at byte 0 of 32, which another thread has read with no barrier in between";
    check(1, 8, kernel, message);
}

#[test]
fn two_writes_race() {
    let kernel = "
        %v = buffer.load %x[%i] : !row
        buffer.store %v, %y[3] : !row // here";
    let message = "race: this store goes to global memory at byte 12 of 32, which thread 0 has written with no barrier in between";
    check(1, 8, kernel, message);
}

#[test]
fn a_barrier_does_not_order_blocks() {
    let reads_late = "
        %v = buffer.load %x[0] : !row // here
        kernel.barrier
        buffer.store %v, %x[%i] : !row";
    let message = "race: this load goes to global memory at byte 0 of 32, which block 0 has written in the same launch";
    check(2, 4, reads_late, message);

    // The writer's own read must not hide that of the first block.
    let writes_late = "
        %v = buffer.load %x[7] : !row
        kernel.barrier
        buffer.store %v, %x[%i] : !row // here";
    let message = "race: this store goes to global memory at byte 28 of 32, which block 0 has read in the same launch";
    check(2, 4, writes_late, message);
}

#[test]
fn atomic_updates_race_with_all_but_their_like() {
    let add = "%one = arith.constant 1 : i32  kernel.atomic add %one, %x[0] : !row";
    let place = "goes to global memory at byte 0 of 32, which another thread has";
    for (first, second, kind, done) in [
        (add, "%v = buffer.load %x[0] : !row", "load", "written"),
        (add, "buffer.store %one, %x[%i] : !row", "store", "written"),
        (add, "kernel.atomic smax %one, %x[%i] : !row", "atomic update", "written"),
        ("%v = buffer.load %x[0] : !row", add, "atomic update", "read"),
    ] {
        let message = format!("race: this {kind} {place} {done} with no barrier in between");
        check(1, 8, &format!("{first}\n{second} // here"), &message);
    }

    // The last block's own update must not hide that of the first.
    let kernel = format!("{add}  kernel.barrier\n%v = buffer.load %x[%block * -1 + 1] : !row // here");
    let message = "race: this load goes to global memory at byte 0 of 32, which block 0 has written in the same launch";
    check(2, 4, &kernel, message);
}

#[test]
fn an_atomic_update_needs_initialized_memory_that_threads_share() {
    let add = "%one = arith.constant 1 : i32  %own = buffer.alloc [8] : !row\nkernel.atomic add %one,";
    let message = "this atomic update goes to uninitialized global memory at byte 0 of 32";
    check(1, 8, &format!("{add} %y[0] : !row // here"), message);
    check(1, 8, &format!("{add} %own[0] : !row // here"), "this atomic update goes to private memory at byte 0 of 32");
}

#[test]
fn every_thread_must_reach_a_barrier() {
    let kernel = "scan.for %step = 0 to %thread step 1 {
          kernel.barrier // here
          scan.yield
        }";
    check(1, 8, kernel, "barrier divergence: only 7 of the block's 8 threads reach this barrier");
}

#[test]
fn a_warp_must_be_whole() {
    let shuffle = "
        %v = buffer.load %x[%i] : !row
        %w = kernel.shuffle %v xor 1 : i32 // here";
    check(1, 40, shuffle, "partial warp: only 8 of the warp's 32 threads are here");

    let mma = "scan.for %step = 0 to %thread step 1 {
          %p = arith.constant dense<0> : vector<2xi16>
          %s = arith.constant 0.0 : f32
          %d:4 = kernel.mma f16 [%p, %p, %p, %p] x [%p, %p] + [%s, %s, %s, %s] // here
          scan.yield
        }";
    check(1, 32, mma, "partial warp: only 31 of the warp's 32 threads are here");
}

#[test]
fn an_access_stays_in_its_own_view_of_the_arena() {
    let message = "out of range: this load of 4 bytes goes to global memory at byte 32 of 32";
    check(1, 8, "%v = buffer.load %x[%i + 1] : !row // here", message);

    let kernel = "
        %v = buffer.load %x[%i] : !row
        %flat = buffer.flatten %y[2] : !row
        buffer.store %v, %flat[%i - 3] : memref<?xi32> // here";
    check(1, 8, kernel, "out of range: this store of 4 bytes goes to global memory at byte -4 of 32");

    let kernel = "
        %own = buffer.alloc [2] : memref<2xi32>
        %v = buffer.load %x[%i] : !row
        buffer.store %v, %own[%thread] : memref<2xi32> // here";
    check(1, 8, kernel, "out of range: this store of 4 bytes goes to private memory at byte 8 of 8");
}

#[test]
fn a_vector_is_aligned() {
    let message = "misaligned: this load of 16 bytes goes to global memory at byte 8 of 32";
    check(1, 8, "%v = buffer.load %x[2] : !row as vector<4xi32> // here", message);
}

#[test]
fn memory_starts_uninitialized() {
    let message = "this load reads uninitialized global memory at byte 0 of 32";
    check(1, 8, "%v = buffer.load %y[%i] : !row // here", message);

    // Only the first block, and the first step, write what is read.
    let shared = "
        %tile = kernel.shared : memref<4xi32>
        %v = buffer.load %x[%i] : !row
        scan.for %once = %block to 1 step 1 { buffer.store %v, %tile[%thread] : memref<4xi32>  scan.yield }
        %w = buffer.load %tile[%thread] : memref<4xi32> // here";
    check(2, 4, shared, "this load reads uninitialized shared memory at byte 0 of 16");
    let private = "
        %v = buffer.load %x[%i] : !row
        scan.for %step = 0 to 2 step 1 {
          %own = buffer.alloc [2] : memref<2xi32>
          buffer.store %v, %own[%step] : memref<2xi32>
          %w = buffer.load %own[0] : memref<2xi32> // here
          scan.yield
        }";
    check(1, 4, private, "this load reads uninitialized private memory at byte 0 of 8");
}

#[test]
fn a_copy_of_uninitialized_memory_is_uninitialized() {
    let copy = "
        %own = buffer.alloc [2] : memref<2xi32>
        %copy = buffer.alloc [2] : memref<2xi32>
        %v = buffer.load %x[%i] : !row
        buffer.store %v, %own[0] : memref<2xi32>
        %both = buffer.load %own[0] : memref<2xi32> as vector<2xi32>
        buffer.store %both, %copy[0] : memref<2xi32>
        %w = buffer.load %copy[LANE] : memref<2xi32> // here
        %sum = arith.addi %w, %w : i32
        buffer.store %sum, %y[%i] : !row";
    assert_eq!(run_kernel(1, 2, &copy.replace("LANE", "0")).unwrap(), [0, 2]);
    check(1, 2, &copy.replace("LANE", "1"), "this load reads uninitialized private memory at byte 4 of 8");
}

#[test]
fn a_result_is_written_anew_in_each_call() {
    let kernel = "
        %v = buffer.load %x[%i] : !row
        %count = arith.index_cast %v : i32 to index
        scan.for %step = 0 to %count step 1 { buffer.store %v, %y[%i] : !row  scan.yield }";
    let text = around_kernel(1, 4, kernel).replace("%y, %result : !row", "%y, %result : !row // here");
    let mut caller = load(&text).unwrap();
    caller.call(&[row([1, 1, 1, 1])]).unwrap();
    let error = caller.call(&[row([1, 1, 0, 1])]).unwrap_err();
    assert_blames(&error, "byte 8 of what is brought to the host is uninitialized");
}

#[test]
fn the_host_and_the_device_keep_to_their_own_memory() {
    let program = around_kernel(1, 4, "");
    let on_host = "needs memory on the host, but may be given the device's";
    let on_device = "needs memory on the device, but may be given the host's";
    for (op, name, problem) in [
        ("%v = buffer.load %x[0] : !row", "buffer.load", on_host),
        ("kernel.upload %x, %y : !row", "kernel.upload", on_host),
        ("kernel.download %argument, %result : !row", "kernel.download", on_device),
        ("kernel.launch_func @kernel0[1](%x, %argument) : !row, !row", "kernel.launch_func", on_device),
        (
            "%z = scan.for %i = 0 to 2 step 1 state(%s = %result : !row) { scan.yield %x : !row }
             %v = buffer.load %z[0] : !row",
            "buffer.load",
            on_host,
        ),
    ] {
        let error = load(&program.replace("return %result", &format!("{op} // here\n return %result"))).unwrap_err();
        assert_blames(&error, &format!("`{name}` {problem}"));
    }
}

#[test]
fn what_a_gpu_cannot_run_is_refused() {
    check(1, 4, "%b = buffer.alloc [%i] : memref<?xi32> // here", "a kernel cannot hold this `buffer.alloc`");
    check(1, 4, "%h = arith.constant 1.0 : f16 // here", "a kernel cannot hold a value of type f16");
    let kernel = "
        %a = kernel.shared : memref<8192xf32>
        %b = kernel.shared : memref<8192xf32> // here";
    check(1, 4, kernel, "the kernel needs more than 49152 bytes of shared memory");
}
