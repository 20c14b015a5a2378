//! Lazy tensors.

use std::sync::{Arc, Mutex};

use terrace::Element::{F32, I32};
use terrace::array::{
    Array, Lazy, Reduction, assert, call_host, grad, if_else, print, ranks, receive, repeat, while_loop,
};
use terrace::{Backend, Compiler, DeviceId, Error, State, Tensor, Type};
use terrace_core::text::PrintOptions;

use crate::{array, compilers, numbers};

/// What the host function `note` has been given, which returns it too.
type Notes = Arc<Mutex<Vec<f32>>>;

fn noting(compiler: Compiler) -> (Lazy, Notes) {
    let notes = Notes::default();
    let written = notes.clone();
    let compiler = compiler.host_function("note", move |arguments| {
        written.lock().unwrap().extend(arguments[0].to_vec::<f32>()?);
        Ok(arguments.to_vec())
    });
    (Lazy::new(compiler), notes)
}

fn note(x: &Array) -> Array {
    call_host("note", x, &[x.ty().unwrap()]).remove(0)
}

fn out_of_range(x: &Array) -> Array {
    x.take(&Tensor::scalar(99).into())
}

#[test]
fn arrays_that_exist_are_arguments_and_constants_are_embedded() {
    let mut lazy = Lazy::default();
    let mut run = |given: f32, fixed: f32| {
        let (given, fixed) = (array(&[1], &[given]), Array::constant(Tensor::scalar(fixed)));
        (numbers(&lazy.scope(|| given * fixed))[0], lazy.compilations())
    };
    assert_eq!(
        [run(1.0, 2.0), run(3.0, 2.0), run(3.0, 4.0), run(5.0, 2.0)],
        [(2.0, 1), (6.0, 1), (12.0, 2), (10.0, 2)]
    );
}

#[test]
fn types_and_static_values_are_answered_without_running() {
    let (mut lazy, x) = (Lazy::new(Compiler::default().backend(Backend::GpuSim)), array(&[2, 3], &[1.0; 6]));
    lazy.scope(|| {
        let y = x.transpose().exp();
        assert_eq!(
            (y.shape().unwrap(), y.element().unwrap(), y.device()),
            (vec![3, 2], F32, Some(DeviceId::new("gpu-sim", 0)))
        );
        assert_eq!(numbers(&(y.size(0).cast(F32) * Array::iota(F32, 3))), [0.0, 3.0, 6.0]);
        assert_eq!(numbers(&(y.cast(I32) * Array::zeros(I32, ())).at(1)), [0.0; 2]);
        assert_eq!(y.known(), None);
    });
    assert_eq!(lazy.compilations(), 0);
}

#[test]
fn only_what_is_held_is_computed_with_every_effect() {
    for compiler in compilers() {
        let ((mut lazy, notes), x) = (noting(compiler), array(&[2], &[1.0, 2.0]));
        let mut kept_outside = None;
        let returned = lazy.scope(|| {
            // This would fail if it ran.
            let _dropped = x.at(Array::from(Tensor::scalar(99)));
            note(&(&x * 10));
            kept_outside = Some(-&x);
            &x + 1
        });
        lazy.check().unwrap();
        assert_eq!((numbers(&returned), numbers(&kept_outside.unwrap())), (vec![2.0, 3.0], vec![-1.0, -2.0]));
        assert_eq!((notes.lock().unwrap().clone(), lazy.compilations()), (vec![10.0, 20.0], 1));
    }
}

#[test]
fn asking_for_a_value_runs_what_it_needs_and_nothing_twice() {
    for compiler in compilers() {
        let ((mut lazy, notes), x) = (noting(compiler), array(&[], &[1.0]));
        let seen = || notes.lock().unwrap().clone();
        let total = lazy.scope(|| {
            note(&x);
            let (second, independent) = (note(&(&x + 1)), &x * 7);
            let third = note(&(&second + 1));
            assert_eq!((numbers(&independent), seen()), (vec![7.0], vec![]));
            assert_eq!((numbers(&(&second * 2)), seen()), (vec![4.0], vec![1.0, 2.0]));
            second + third + independent
        });
        assert_eq!((numbers(&total), seen()), (vec![12.0], vec![1.0, 2.0, 3.0]));
    }
}

#[test]
fn a_loop_of_the_host_that_asks_at_each_step_compiles_once() {
    let mut lazy = Lazy::default();
    let x = lazy.scope(|| {
        let mut x = array(&[], &[10.0]);
        loop {
            let (loss, slope) = grad(&x, |x| (x - 3).pow(2));
            x -= 0.25 * slope;
            if numbers(&Array::stack(&[loss, x.clone()], 0))[0] < 1e-8 {
                return x;
            }
        }
    });
    assert!((numbers(&x)[0] - 3.0).abs() < 1e-4);
    assert_eq!(lazy.compilations(), 1);
}

#[test]
fn a_failure_while_recording_spares_the_rest() {
    let (mut lazy, x, state) = (Lazy::default(), array(&[2], &[1.0, 2.0]), State::new("steps", Tensor::scalar(0)));
    let (bad, good) = lazy.scope(|| {
        state.update(1);
        (repeat(2, x.reshape([3]).exp(), |y, _| (y + 1, ())).0, &x * 2)
    });
    assert_eq!((numbers(&good), state.get().unwrap()), (vec![2.0, 4.0], Tensor::scalar(0)));
    let cause = lazy.check().unwrap_err().to_string();
    assert!(cause.contains("differ in their number of elements"), "{cause}");
    assert_eq!(lazy.scope(|| bad + 1).value().unwrap_err().to_string(), cause);
    assert!(lazy.check().is_err() && lazy.check().is_ok());
}

#[test]
fn a_failure_while_running_makes_error_values_that_name_the_cause() {
    for compiler in compilers() {
        let (mut lazy, x, state) =
            (Lazy::new(compiler), array(&[2], &[1.0, 2.0]), State::new("steps", Tensor::scalar(0)));
        for name in ["first", "second"] {
            let found = lazy.scope(|| {
                state.update(1);
                out_of_range(&x).named(name) + 1
            });
            let Err(Error::Run(cause)) = found.value() else { panic!("the index is out of range") };
            assert!(cause.to_string().contains(&format!("`{name}`, at {}", file!())), "{cause}");
            assert_eq!(lazy.check().unwrap_err().to_string(), cause.to_string());
        }
        assert_eq!((state.get().unwrap(), lazy.compilations()), (Tensor::scalar(0), 1));

        let (later, spared) = lazy.scope(|| {
            let found = out_of_range(&x);
            let (later, spared) = (&found * 2, &x * 2);
            assert!(found.value().is_err() && later.ty().is_err());
            (later, spared)
        });
        assert!(later.value().is_err() && lazy.check().is_err());
        assert_eq!(numbers(&spared), [2.0, 4.0]);
    }
}

#[test]
fn a_trace_alone_has_the_names_and_threads_the_token() {
    let x = array(&[2], &[1.0, 2.0]).named("x");
    let module = Lazy::trace(|| {
        print("before", &x);
        let (y, ()) = repeat(3, x.clone(), |y, _| {
            if_else(y.sum(..).greater(4), || print("large", &y), || ());
            ((y * 2).named("doubled"), ())
        });
        assert!(y.value().is_err());
        y.all_reduce(Reduction::Sum)
    });
    let module = module.unwrap();
    module.verify().unwrap();
    insta::assert_snapshot!(module.to_string());
    let located = module.print(PrintOptions::default().locations(true));
    assert!(located.contains("loc(\"x\"(") && located.contains("loc(\"doubled\"("), "{located}");
}

#[test]
fn effects_keep_their_order_through_loops_and_across_evaluations() {
    for compiler in compilers() {
        let (mut lazy, x) = (Lazy::new(compiler), array(&[], &[1.0]));
        let received = lazy.scope(|| {
            let last = while_loop(x.clone(), |y| y.less(4), |y| (y.send(0, 5), y * 2).1);
            last.send(ranks() - 1, 5);
            let next = || receive(0, 5, Type::tensor([0; 0], F32));
            assert_eq!(numbers(&next()), [1.0]);
            Array::stack(&[next(), next()], 0)
        });
        assert_eq!(numbers(&received), [2.0, 4.0]);
    }
}

#[test]
fn outside_a_scope_each_op_runs_at_once() {
    let x = array(&[2], &[1.0, 2.0]);
    assert(&x.greater(1).all(..), "they are too small");
    assert_eq!(terrace::array::check().unwrap_err().diagnostic().message(), "they are too small");
    assert_eq!((&x + 1).known().unwrap().to_vec::<f32>().unwrap(), [2.0, 3.0]);
    assert!(matches!(out_of_range(&x).value(), Err(Error::Run(_))));
}

#[test]
fn a_panic_ends_the_scope_and_leaves_the_thread_in_order() {
    let (mut lazy, x, mut stranded) = (Lazy::default(), array(&[], &[1.0]), None);
    let attempt = || {
        lazy.scope(|| repeat(2, stranded.insert(&x + 1).clone(), |_, _| -> (Array, ()) { panic!("in the closure") }))
    };
    assert!(std::panic::catch_unwind(std::panic::AssertUnwindSafe(attempt)).is_err());
    assert!(stranded.unwrap().value().unwrap_err().to_string().contains("another trace"));
    assert_eq!(numbers(&lazy.scope(|| &x + 1)), [2.0]);
}
