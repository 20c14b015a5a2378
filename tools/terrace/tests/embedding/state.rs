//! Arrays that last from call to call.

use std::thread;

use terrace::Element::{F32, I64};
use terrace::array::{Array, Function, Lazy, assert, grad, repeat};
use terrace::{Backend, BundleOptions, Compiler, DeviceId, Error, State, Tensor};

use crate::{compilers, floats};

fn counter(name: &str, start: i64) -> State {
    State::new(name, Tensor::scalar(start))
}

fn count(state: &State) -> i64 {
    state.get().unwrap().get(0).to_i64()
}

#[test]
fn rules_see_the_old_values_and_the_last_wins() {
    for compiler in compilers() {
        let (a, b) = (counter("a", 0), counter("b", 1));
        let step = Function::build(|| {
            a.update(-1);
            a.update(b.read());
            b.update(a.read() + b.read());
            a.read()
        });
        let mut step = compiler.compile(step.unwrap()).unwrap().caller().unwrap();
        let fibonacci: Vec<_> = (0..6).map(|_| step.call(&[]).unwrap()[0].get(0).to_i64()).collect();
        assert_eq!((fibonacci, count(&a), count(&b)), (vec![0, 1, 1, 2, 3, 5], 8, 13));
    }
}

#[test]
fn a_module_has_a_copy_of_the_state() {
    let total = counter("total", 5);
    let step = Function::build(|| {
        total.update(total.read() + 1);
        total.read()
    });
    let step = terrace::compile(step.unwrap().to_module().unwrap()).unwrap();
    assert_eq!(([(); 2].map(|()| step.run(&[]).unwrap()[0].get(0).to_i64()), count(&total)), ([5, 6], 5));
}

#[test]
fn a_failed_call_changes_nothing_and_functions_share_a_state() {
    for compiler in compilers() {
        let total = counter("total", 0);
        let add = Function::build(|| {
            let amount = Array::argument("amount", I64, ());
            total.update(total.read() + &amount);
            assert(&amount.greater(0), "only deposits");
        });
        let [add, show] = [add, Function::build(|| total.read() * 10)].map(|it| compiler.compile(it.unwrap()).unwrap());
        assert_eq!(add.signature().to_string(), "@main(amount: tensor<i64>) -> ()");
        add.run(&[Tensor::scalar(5_i64)]).unwrap();
        assert!(matches!(add.run(&[Tensor::scalar(-2_i64)]), Err(Error::Run(_))));
        assert_eq!(show.run(&[]).unwrap(), [Tensor::scalar(50_i64)]);
        total.set(Tensor::scalar(7_i64)).unwrap();
        assert_eq!(show.run(&[]).unwrap(), [Tensor::scalar(70_i64)]);
        assert!(matches!(total.set(Tensor::scalar(7_i32)), Err(Error::Input(_))));
    }
}

#[test]
fn threads_lose_no_update_whatever_the_order_of_their_states() {
    let (a, b) = (counter("a", 0), counter("b", 0));
    let bump = |states: [&State; 2]| Function::build(|| states.iter().for_each(|state| state.update(state.read() + 1)));
    let functions = [bump([&a, &b]), bump([&b, &a])].map(|it| terrace::compile(it.unwrap()).unwrap());
    thread::scope(|scope| {
        for function in functions.iter().cycle().take(4) {
            scope.spawn(|| (0..500).for_each(|_| _ = function.run(&[]).unwrap()));
        }
    });
    assert_eq!((count(&a), count(&b)), (2000, 2000));
}

#[test]
fn a_rule_has_the_type_of_its_state_and_stands_outside_loops() {
    let total = counter("total", 0);
    let wrong_type = Function::build(|| total.update(Array::zeros(F32, ()))).unwrap_err();
    assert_eq!(wrong_type.diagnostic().message(), "the state `total` is tensor<i64>, not tensor<f32>");
    let in_a_loop = Function::build(|| repeat(2, (), |(), _| (total.update(1), ()))).unwrap_err();
    assert!(in_a_loop.to_string().contains("cannot be updated inside a loop"));
}

#[test]
fn a_bundle_takes_the_states_along() {
    let (total, step) = (counter("main", 10), counter("step", 2));
    let function = Function::build(|| {
        total.update(total.read() + step.read());
        total.read()
    });
    let bundle = Compiler::default().bundle(function.unwrap(), &BundleOptions::default()).unwrap();
    let alone = terrace::compile(&bundle).unwrap();
    assert_eq!([(); 2].map(|()| alone.run(&[]).unwrap()[0].get(0).to_i64()), [10, 12]);
    assert_eq!(count(&total), 10);
}

const WEIGHT_BYTES: u64 = 64 * 64 * 4;

fn weights() -> State {
    State::new("weights", Tensor::splat(0.01_f32.into(), &[64, 64]).unwrap())
}

fn train(weights: &State, x: &Array) -> Array {
    let (loss, gradient) = grad(&weights.read(), |weights| (x.matmul(weights).tanh() - 0.25).pow(2).mean(..));
    weights.update(weights.read() - 0.1 * gradient);
    loss
}

#[test]
fn a_hundred_training_steps_move_the_weights_to_the_device_once() {
    let (on_gpu, on_cpu, x) = (weights(), weights(), floats(&[1.0; 64]));
    let step = |weights| Function::build(|| train(weights, &Array::argument("x", F32, [64]))).unwrap();
    let mut gpu = Compiler::default().backend(Backend::GpuSim).compile(step(&on_gpu)).unwrap().caller().unwrap();
    let mut cpu = terrace::compile(step(&on_cpu)).unwrap().caller().unwrap();
    let (mut uploaded, mut downloaded) = (0, 0);
    for _ in 0..100 {
        let losses =
            [&mut gpu, &mut cpu].map(|caller| caller.call(std::slice::from_ref(&x)).unwrap()[0].get(0).to_f64());
        assert!((losses[0] - losses[1]).abs() < 1e-6);
        let activity = gpu.activity().unwrap();
        (uploaded, downloaded) = (uploaded + activity.uploaded_bytes, downloaded + activity.downloaded_bytes);
    }
    assert_eq!((uploaded, downloaded), (WEIGHT_BYTES + 100 * 64 * 4, 100 * 4));
    assert_eq!(gpu.activity().unwrap().allocations, 0);
    assert!((on_gpu.get().unwrap().get(0).to_f64() - 0.25_f64.atanh() / 64.0).abs() < 1e-5);
}

#[test]
fn so_do_lazy_steps() {
    let (weights, x) = (weights(), Array::from(floats(&[1.0; 64])));
    let mut lazy = Lazy::new(Compiler::default().backend(Backend::GpuSim));
    let uploads = (0..5).map(|_| {
        assert_eq!(lazy.scope(|| train(&weights, &x)).device(), Some(DeviceId::new("gpu-sim", 0)));
        lazy.activity().unwrap().uploaded_bytes
    });
    assert_eq!(uploads.sum::<u64>(), WEIGHT_BYTES + 5 * 64 * 4);
}
