//! What programs ask of a GPU, counted on the simulator.

use terrace::{Activity, Backend, Compiler, Element, Module, Scalar, Source, Tensor};
use terrace_dialects::kernel::Barrier;
use terrace_passes::Target;
use terrace_passes::pipelines::{self, PipelineOptions};

fn ramp(shape: &[i64]) -> Tensor {
    Tensor::from_elements(Element::F32, shape, (0..).map(|i| Scalar::from((i % 13) as f32 / 8.0))).unwrap()
}

/// What the second of two calls does. Its results must be the interpreter's.
fn activity(text: &str, arguments: &[Tensor]) -> Activity {
    let compile = |backend| {
        Compiler::default().backend(backend).strict_fp(true).compile(&Source::new("test.mlir", text)).unwrap()
    };
    let (mut caller, expected) =
        (compile(Backend::GpuSim).caller().unwrap(), compile(Backend::Interpreter).run(arguments).unwrap());
    for _ in 0..2 {
        assert!(caller.call(arguments).unwrap() == expected);
    }
    caller.activity().unwrap()
}

/// A scan of any length over rows of `size`, whose step makes `%next` from `%y` and `%x`.
fn scan(size: i64, step: &str) -> String {
    let text = format!(
        "func.func @main(%start: ROW, %xs: tensor<?x{size}xf32>) -> ROW {{
           %steps = graph.dim %xs, 0 : tensor<?x{size}xf32>
           %last = scan.scan %t to %steps sequence(%x = %xs : tensor<?x{size}xf32>) state(%y = %start : ROW) {{
             {step}
             scan.next %next : ROW
           }}
           return %last : ROW
         }}"
    );
    text.replace("ROW", &format!("tensor<{size}xf32>"))
}

const INDEPENDENT: &str = "%scaled = graph.mul %y, %x : ROW  %next = graph.sub %x, %scaled : ROW";
const COUPLED: &str = "%reversed = graph.reverse %y dims [0] : ROW  %next = graph.sub %x, %reversed : ROW";

fn run_scan(size: i64, step: &str, steps: i64) -> Activity {
    activity(&scan(size, step), &[ramp(&[size]), ramp(&[steps, size])])
}

#[test]
fn a_batched_scan_takes_one_launch_for_its_loop() {
    for steps in [1, 5] {
        let activity = run_scan(33_001, INDEPENDENT, steps);
        assert_eq!(activity.launches, 1);
        assert!(activity.blocks > 33_001 / 64);
    }
}

#[test]
fn a_factorization_takes_a_few_launches_for_each_panel() {
    for (op, launches_per_panel) in [("%l = graph.cholesky", 3), ("%l, %pivots, %order = graph.lu", 7)] {
        let text =
            format!("func.func @main(%a: M) -> M {{ {op} %a : M  return %l : M }}").replace('M', "tensor<?x?xf32>");
        let launches = |size: i64| {
            let source = Source::new("test.mlir", text.replace('?', &size.to_string()));
            Compiler::default().count(&source, &[ramp(&[size, size])], Some(1)).unwrap().total().launches
        };
        let more = launches(128) - launches(96);
        assert!(more <= launches_per_panel && launches(128) < 32, "{op}: {more} for a panel");
    }
}

#[test]
fn a_scan_with_a_small_state_is_one_block() {
    let activity = run_scan(301, COUPLED, 9);
    assert_eq!((activity.launches, activity.blocks), (1, 1));
}

#[test]
fn a_host_driven_scan_neither_transfers_nor_allocates_at_each_step() {
    let [short, long] = [2, 4].map(|steps| run_scan(33_001, COUPLED, steps));
    assert!(long.launches > short.launches);
    for activity in [short, long] {
        assert_eq!((activity.uploads, activity.downloads, activity.downloaded_bytes), (2, 1, 4 * 33_001));
        assert_eq!((activity.allocations, activity.checked_launches), (0, 0));
    }
}

#[test]
fn the_simulator_misses_no_barrier_that_is_taken_from_a_lowered_program() {
    let source = Source::new("test.mlir", scan(301, COUPLED));
    let mut lowered = Module::parse(&terrace::context(), &source).unwrap();
    pipelines::graph(&PipelineOptions::default()).run(&mut lowered).unwrap();
    pipelines::gpu_lowering(&PipelineOptions::default().target(Target::gpu())).run(&mut lowered).unwrap();
    let run = |module: &Module| {
        let program = terrace_cranelift::Host::of_gpu().unwrap().compile(module, "main").unwrap();
        let device = Box::new(terrace_gpu_sim::Simulator::new(module).unwrap());
        // SAFETY: it has just been compiled here, and the simulator checks every access of the kernels.
        #[allow(unsafe_code)]
        let executable = unsafe { terrace_native::Executable::load_on(program, device) }.unwrap();
        executable.caller(1).unwrap().call(&[ramp(&[301]), ramp(&[3, 301])]).map(drop)
    };
    run(&lowered).unwrap();

    let barriers = lowered.lookup("kernel0").unwrap().find::<Barrier>();
    assert!(barriers.len() >= 2);
    for barrier in barriers {
        let mut broken = lowered.clone();
        broken.bodies_mut().last_mut().unwrap().erase(barrier);
        let error = run(&broken).unwrap_err();
        assert!(error.message().contains("race") || error.message().contains("uninitialized"), "{error}");
    }
}

#[test]
fn a_host_driven_scan_waits_once_for_the_checks_of_all_its_steps() {
    let step = r#"%first = graph.extract %y[0] : ROW
                  %is_number = graph.compare eq, %first, %first : f32
                  scan.assert %is_number, "it is NaN"
                  "#;
    let activity = run_scan(33_001, &format!("{step}{COUPLED}"), 6);
    assert!(activity.launches >= 12);
    assert_eq!((activity.checked_launches, activity.downloads), (1, 1));
}
