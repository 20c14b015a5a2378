//! The compiler as a library.

use std::thread;

use terrace::{Backend, Compiler, Element, Error, Executable, Scalar, Source, Tensor};

const BACKENDS: [Backend; 2] = [Backend::Cranelift, Backend::Interpreter];

const LOOKUP: &str = "
    func.func @main(%table: tensor<?xui8>, %at: index) -> ui8 {
      %found = graph.extract %table[%at] : tensor<?xui8>
      return %found : ui8
    }";

fn compile(backend: Backend, text: &str) -> Result<Executable, Error> {
    Compiler::default().backend(backend).compile(&Source::new("test.mlir", text))
}

fn scalar(value: Scalar) -> Tensor {
    Tensor::splat(value, &[]).unwrap()
}

fn lookup_arguments(at: i64) -> [Tensor; 2] {
    [Tensor::from_bytes(Element::U8, &[3], &[200, 201, 202]).unwrap(), scalar(Scalar::index(at))]
}

#[test]
fn the_signature_is_that_of_the_source() {
    for backend in BACKENDS {
        let lookup = compile(backend, LOOKUP).unwrap();
        assert_eq!(lookup.signature().to_string(), "@main(table: tensor<?xui8>, at: index) -> (ui8)");
        assert_eq!(lookup.run(&lookup_arguments(1)).unwrap(), [scalar(Scalar::int(Element::U8, 201))]);
    }
}

#[test]
fn errors_say_whose_fault_they_are() {
    for backend in BACKENDS {
        assert!(matches!(compile(backend, "func.func"), Err(Error::Compile(_))));
        let lookup = compile(backend, LOOKUP).unwrap();
        assert!(matches!(lookup.run(&[]), Err(Error::Input(_))));
        let Err(Error::Run(error)) = lookup.run(&lookup_arguments(3)) else { panic!("the index is out of range") };
        assert!(error.to_string().contains("test.mlir:3:16"), "{error}");
    }
}

#[test]
fn a_caller_outlives_a_failure() {
    for backend in BACKENDS {
        let lookup = compile(backend, LOOKUP).unwrap();
        let mut caller = lookup.caller().unwrap();
        assert!(caller.call(&lookup_arguments(-1)).is_err());
        assert_eq!(caller.call(&lookup_arguments(2)).unwrap()[0].get(0).to_i64(), 202);
    }
}

#[test]
fn a_splat_is_an_argument_like_any_other() {
    for backend in BACKENDS {
        let arguments = [Tensor::splat(Scalar::int(Element::U8, 9), &[1000]).unwrap(), scalar(Scalar::index(999))];
        assert_eq!(compile(backend, LOOKUP).unwrap().run(&arguments).unwrap()[0].get(0).to_i64(), 9);
    }
}

#[test]
fn threads_share_an_executable() {
    for backend in BACKENDS {
        let lookup = &compile(backend, LOOKUP).unwrap();
        thread::scope(|scope| {
            for at in 0..3 {
                scope
                    .spawn(move || assert_eq!(lookup.run(&lookup_arguments(at)).unwrap()[0].get(0).to_i64(), 200 + at));
            }
        });
    }
}

#[test]
fn callers_share_the_globals() {
    let text = "
        buffer.global @count = dense<10> : tensor<i32>
        func.func @main() -> i32 {
          %count = buffer.get_global @count : memref<i32>
          %one = graph.constant 1 : i32
          %old = buffer.load %count[] : memref<i32>
          %new = graph.add %old, %one : i32
          buffer.store %new, %count[] : memref<i32>
          return %new : i32
        }";
    for backend in BACKENDS {
        let counter = compile(backend, text).unwrap();
        let mut callers = [counter.caller().unwrap(), counter.caller().unwrap()];
        assert_eq!([0, 0, 1].map(|which| callers[which].call(&[]).unwrap()[0].get(0).to_i64()), [11, 12, 13]);
    }
}
