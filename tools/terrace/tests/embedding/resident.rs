//! Arrays that stay on the GPU are used where they lie.

use std::sync::Arc;

use terrace::{Argument, Backend, Caller, Compiler, DeviceMemory, DeviceTensor, Element, Error, Tensor};

use crate::{floats, source};

const ADD: &str = "
    func.func @main(%x: tensor<?xf32>, %y: tensor<?xf32>) -> tensor<?xf32> {
      %sum = graph.add %x, %y : tensor<?xf32>
      return %sum : tensor<?xf32>
    }";

fn compiler() -> Compiler {
    Compiler::default().backend(Backend::GpuSim)
}

fn caller(text: &str) -> Caller {
    compiler().compile(&source(text)).unwrap().caller().unwrap()
}

fn memory() -> DeviceMemory {
    compiler().open_device().unwrap().unwrap()
}

fn upload(tensor: &Tensor) -> DeviceTensor {
    memory().upload(tensor.into()).unwrap()
}

/// The bytes that the last call has moved: up, down, and within the device.
fn traffic(caller: &Caller) -> [u64; 3] {
    let activity = caller.activity().unwrap();
    [activity.uploaded_bytes, activity.downloaded_bytes, activity.copied_bytes]
}

#[test]
fn nothing_is_copied() {
    let mut add = caller(ADD);
    for numbers in [&[1.0, 2.0, 3.0][..], &[]] {
        let x = upload(&floats(numbers));
        let sum = add.call_on_device(&[x.view(), x.view()]).unwrap().remove(0);
        sum.wait().unwrap();
        assert_eq!(traffic(&add), [0; 3]);
        assert_eq!(sum.to_tensor().unwrap(), floats(&Vec::from_iter(numbers.iter().map(|number| 2.0 * number))));
    }
    assert!(Compiler::default().open_device().unwrap().is_none());
}

#[test]
fn a_donated_array_is_updated_in_place_unless_a_clone_shares_it() {
    let mut negate = caller(
        "func.func @main(%x: tensor<300xf32> {terrace.donated}) -> tensor<300xf32> {
           %y = graph.neg %x : tensor<300xf32>
           return %y : tensor<300xf32>
         }",
    );
    let [plus, minus] = [1.0, -1.0].map(|number| floats(&[number; 300]));
    let x = upload(&plus);
    let y = negate.call_mixed_on_device([Argument::Resident(x.clone())]).unwrap().remove(0);
    assert_eq!(traffic(&negate), [0, 0, 1200]);
    assert_eq!([x.to_tensor().unwrap(), y.to_tensor().unwrap()], [plus.clone(), minus]);

    let z = negate.call_mixed_on_device([Argument::Resident(y)]).unwrap().remove(0);
    assert_eq!((traffic(&negate), z.to_tensor().unwrap()), ([0; 3], plus));
}

#[test]
fn host_code_reads_the_current_value_of_an_argument() {
    let mut ramp = caller(
        "func.func @main(%n: tensor<index>) -> tensor<?xf32> {
           %size = graph.extract %n[] : tensor<index>
           %y = graph.iota [%size] along 0 : tensor<?xf32>
           return %y : tensor<?xf32>
         }",
    );
    let size = upload(&Tensor::splat(terrace::Scalar::index(3), &[]).unwrap());
    for size in [size.clone(), size.duplicate().unwrap()] {
        for _ in 0..2 {
            assert_eq!(ramp.call_views(&[size.view()]).unwrap(), [floats(&[0.0, 1.0, 2.0])]);
        }
    }
}

#[test]
fn a_failed_check_is_reported_by_its_own_call() {
    let mut add = caller(ADD);
    let [x, y] = [&[1.0, 2.0][..], &[3.0]].map(|numbers| upload(&floats(numbers)));
    let error = add.call_on_device(&[x.view(), y.view()]).unwrap_err();
    assert!(matches!(&error, Error::Run(error) if error.location().is_some()), "{error}");
    assert_eq!(add.call_views(&[x.view(), x.view()]).unwrap(), [floats(&[2.0, 4.0])]);
}

#[test]
#[allow(unsafe_code)]
fn an_array_of_another_library_is_copied_only_if_it_is_misaligned() {
    let mut add = caller(ADD);
    let whole = Arc::new(upload(&floats(&[0.0, 1.0, 2.0, 3.0, 4.0, 5.0])));
    // SAFETY: there is no stream, and nothing writes the array.
    let address = unsafe { whole.share(None) }.unwrap();
    for (start, copied_bytes) in [(4_u8, 0), (1, 16)] {
        // SAFETY: the two numbers lie within the array, which their owner holds.
        let part = unsafe { memory().adopt(Element::F32, &[2], address + 4 * u64::from(start), whole.clone()) };
        let part = part.unwrap();
        let sum = add.call_on_device(&[part.view(), part.view()]).unwrap().remove(0);
        assert_eq!(sum.to_tensor().unwrap(), floats(&[start, start + 1].map(|number| 2.0 * f32::from(number))));
        assert_eq!(traffic(&add), [0, 0, copied_bytes]);
    }
    assert_eq!(Arc::strong_count(&whole), 1);
}
