//! The ways in which arguments come and results go.

use terrace::ndarray::{Array2, array, s};
use terrace::{Backend, Compiler, DeviceId, Element, Error, Tensor, View, ViewMut};

use crate::{compilers, floats, source};

const AXPY: &str = "
    func.func @main(%x: tensor<?x2xf32>, %y: tensor<?x2xf32> {terrace.donated}) -> (tensor<?x2xf32>, tensor<2xf32>) {
      %sum = graph.add %x, %y : tensor<?x2xf32>
      %zero = graph.constant 0.0 : f32
      %squares = graph.mul %sum, %sum : tensor<?x2xf32>
      %totals = graph.reduce %squares from %zero over [0] : tensor<?x2xf32> -> tensor<2xf32> combine graph.add
      return %sum, %totals : tensor<?x2xf32>, tensor<2xf32>
    }";

const CUBE: &str = "
    !m = tensor<40x40xf32>
    func.func @main(%x: !m) -> !m {
      %0 = graph.contract %x, %x batch [] x [] over [1] x [0] : (!m, !m) -> !m
      %1 = graph.contract %0, %0 batch [] x [] over [1] x [0] : (!m, !m) -> !m
      %2 = graph.contract %1, %x batch [] x [] over [1] x [0] : (!m, !m) -> !m
      return %2 : !m
    }";

#[test]
fn arrays_in_any_layout_are_arguments_and_stay_as_they_were() {
    let wide = array![[1.0_f32, 0.0, 2.0], [3.0, 0.0, 4.0]];
    let (strided, transposed) = (wide.slice(s![.., ..;2]), array![[10.0_f32, 30.0], [20.0, 40.0]].reversed_axes());
    let row_major = transposed.as_standard_layout().into_owned();
    for compiler in compilers() {
        let mut caller = compiler.compile(&source(AXPY)).unwrap().caller().unwrap();
        for y in [View::from(&transposed), View::from(&row_major)] {
            let results = caller.call_views(&[View::from(&strided), y]).unwrap();
            assert_eq!(results[0].to_vec::<f32>().unwrap(), [11.0, 22.0, 33.0, 44.0]);
        }
        assert_eq!(row_major, transposed);
    }
}

#[test]
fn results_go_to_memory_of_their_type() {
    let x = array![[1.0_f32, 2.0], [3.0, 4.0], [0.0, 0.0]];
    for compiler in compilers() {
        let mut caller = compiler.compile(&source(AXPY)).unwrap().caller().unwrap();
        let (mut sum, mut totals) = (Array2::<f32>::zeros((3, 2)), [0.0_f32; 2]);
        let mut call =
            |sum: ViewMut, totals: ViewMut| caller.call_into(&[(&x).into(), (&x).into()], &mut [sum, totals]);
        call((&mut sum).try_into().unwrap(), ViewMut::new(&[2], &mut totals).unwrap()).unwrap();
        assert_eq!((&sum, totals), (&(&x * 2.0), [40.0, 80.0]));

        let wrong_element = call((&mut sum).try_into().unwrap(), ViewMut::new(&[2], &mut [0; 2]).unwrap());
        assert!(matches!(wrong_element, Err(Error::Input(error)) if error.message().starts_with("result 1 is")));
        let too_short =
            call(ViewMut::new(&[1, 2], &mut [0.0_f32; 2]).unwrap(), ViewMut::new(&[2], &mut totals).unwrap());
        let message = too_short.unwrap_err().diagnostic().message().to_owned();
        assert_eq!(message, "a result is tensor<3x2xf32>, but the buffer for it is tensor<1x2xf32>");
    }
}

#[test]
fn a_call_works_in_the_arena_that_it_is_given() {
    let (executable, x) = (terrace::compile(&source(CUBE)).unwrap(), Array2::<f32>::eye(40) * 2.0);
    let (mut caller, mut y) = (executable.caller().unwrap(), Array2::<f32>::zeros((40, 40)));
    let mut memory = vec![0xAA_u8; executable.workspace_bytes() + 2];
    let end = memory.len() - 1;
    caller.call_in_workspace(&mut memory[1..end], &[(&x).into()], &mut [(&mut y).try_into().unwrap()]).unwrap();
    assert_eq!(y, &x * 16.0);
    assert!(memory.iter().filter(|&&byte| byte != 0xAA).count() >= 40 * 40 * 4);
    assert_eq!((memory[0], memory[end]), (0xAA, 0xAA));

    let too_small = caller.call_in_workspace(&mut memory[2..end], &[(&x).into()], &mut [(&mut y).try_into().unwrap()]);
    assert!(matches!(too_small, Err(Error::Input(_))));
}

#[test]
fn bytes_that_are_no_array_are_refused() {
    let aligned = floats(&[0.0; 3]);
    let bytes = aligned.bytes().unwrap();
    let problem =
        |element, shape: &[i64], bytes| View::from_bytes(element, shape, bytes).unwrap_err().message().to_owned();
    assert!(problem(Element::F32, &[2], bytes).contains("needs 8"));
    assert!(problem(Element::F32, &[2], &bytes[1..9]).contains("not aligned"));
    assert!(problem(Element::F32, &[-1, -3], bytes).contains("negative"));
    assert!(problem(Element::I1, &[2], &[1, 2]).contains("other than 0 and 1"));
}

#[test]
fn arrays_stay_on_the_device_from_one_program_to_another() {
    let compiler = Compiler::default().backend(Backend::GpuSim);
    let [first, second] = [(); 2].map(|()| compiler.compile(&source(CUBE)).unwrap());
    let x = first.upload(&View::from(&(Array2::<f32>::eye(40) * 2.0)).to_tensor().unwrap()).unwrap();
    let (mut first, mut second) = (first.caller().unwrap(), second.caller().unwrap());
    let y = first.call_on_device(&[x.view()]).unwrap().remove(0);
    let z = second.call_on_device(&[y.view()]).unwrap().remove(0);
    for activity in [&first, &second].map(|caller| caller.activity().unwrap()) {
        assert_eq!((activity.uploads, activity.downloads), (0, 0));
    }
    drop((first, second));
    assert_eq!(
        (z.device(), z.to_tensor().unwrap().get(41).to_f64()),
        (Some(DeviceId::new("gpu-sim", 0)), 2_f64.powi(25))
    );

    let on_the_cpu = terrace::compile(&source(CUBE)).unwrap().caller().unwrap().call_on_device(&[y.view()]).unwrap();
    assert_eq!((on_the_cpu[0].device(), on_the_cpu[0].to_tensor().unwrap()), (None, z.to_tensor().unwrap()));
}

#[test]
fn an_argument_that_asks_for_it_is_compiled_in() {
    let text = "
        func.func @main(%x: tensor<?xf32>, %scale: tensor<?xf32> {terrace.specialize}) -> tensor<?xf32> {
          %y = graph.mul %x, %scale : tensor<?xf32>
          return %y : tensor<?xf32>
        }";
    for compiler in compilers() {
        let cache = terrace::Cache::default();
        let mut caller = compiler.clone().cache(Some(cache.clone())).compile(&source(text)).unwrap().caller().unwrap();
        for (x, scale) in [(1.0, 2.0), (2.0, 3.0), (3.0, 2.0)] {
            assert_eq!(caller.call(&[floats(&[x]), floats(&[scale])]).unwrap(), [floats(&[x * scale])]);
        }
        assert_eq!((cache.misses(), cache.hits()), (2, 0));
        assert!(matches!(caller.call(&[floats(&[1.0]), Tensor::scalar(1)]), Err(Error::Input(_))));
        let refusal = compiler.inspect(&source(text)).unwrap_err();
        assert!(refusal.to_string().contains("the value of argument 1 (`scale`) decides"), "{refusal}");
    }
}
