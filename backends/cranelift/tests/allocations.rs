//! Counts what calls allocate and what dropped executables leave behind. One test, since the counts are global.

#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use terrace_core::{Context, Element, Module, Source, Tensor};

static ALLOCATIONS: AtomicUsize = AtomicUsize::new(0);
static LIVE_BYTES: AtomicUsize = AtomicUsize::new(0);

struct Counting;

// SAFETY: every request goes to the system's allocator unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.fetch_add(1, Relaxed);
        LIVE_BYTES.fetch_add(layout.size(), Relaxed);
        // SAFETY: the caller's promises.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        LIVE_BYTES.fetch_sub(layout.size(), Relaxed);
        // SAFETY: the caller's promises.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

const PROGRAM: &str = "func.func @main(%x: memref<64xf32>) -> (memref<64xf32>, memref<f32>) {
    %arena = buffer.arena : memref<64xi8>
    %sum = buffer.view %arena[0] : memref<f32>
    %ones = buffer.constant dense<1.0> : tensor<64xf32>
    %out = buffer.output 0 : memref<64xf32>
    buffer.contract [64] %x by [1], %ones by [1] into %sum by [0] : memref<f32>
    scan.parallel %i to 64 {
        %0 = buffer.load %x[%i] : memref<64xf32>
        %1 = math.sin %0 : f32
        buffer.store %1, %out[%i] : memref<64xf32>
        scan.yield
    }
    return %out, %sum : memref<64xf32>, memref<f32>
}";

/// The mappings that hold generated code, where the system lists them.
fn code_mappings() -> Option<Vec<String>> {
    let maps = std::fs::read_to_string("/proc/self/maps").ok()?;
    Some(maps.lines().filter(|line| line.contains(" r-xp ") && !line.contains(['/', '['])).map(str::to_owned).collect())
}

#[test]
fn calls_allocate_nothing_and_executables_free_everything() {
    let mut context = Context::default();
    terrace_dialects::register(&mut context);
    let module = Module::parse(&Arc::new(context), &Source::new("test.mlir", PROGRAM)).unwrap();
    let dense = [Tensor::zeros(Element::F32, &[64]).unwrap()];
    let splat = [Tensor::splat(2.0_f32.into(), &[64]).unwrap()];
    let unused = code_mappings();

    let mut caller = load(&module).unwrap().caller(2).unwrap();
    assert!(unused.is_none() || code_mappings() != unused);
    caller.call(&splat).unwrap();
    // The pool's thread allocates as it starts, so one quiet round is enough.
    let is_quiet = |_| {
        let before = ALLOCATIONS.load(Relaxed);
        for arguments in [&dense, &splat].into_iter().cycle().take(200) {
            caller.call(arguments).unwrap();
        }
        ALLOCATIONS.load(Relaxed) == before
    };
    assert!((0..5).any(is_quiet));
    drop(caller);

    let leaves_nothing = |_| {
        let before = LIVE_BYTES.load(Relaxed);
        load(&module).unwrap().caller(2).unwrap().call(&dense).unwrap();
        LIVE_BYTES.load(Relaxed) == before
    };
    assert!((0..5).any(leaves_nothing));
    assert_eq!(code_mappings(), unused);
}

#[allow(unsafe_code)]
fn load(module: &Module) -> terrace_core::Result<terrace_native::Executable> {
    let program = terrace_cranelift::compile(module, "main")?;
    // SAFETY: it has just been compiled here, and the tests' programs stay in range.
    unsafe { terrace_native::Executable::load(program) }
}
