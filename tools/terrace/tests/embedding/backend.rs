//! A backend from outside: a machine with registers for `f64`, which has neither vectors nor loops.

use std::collections::HashMap;

use terrace::backend::{
    Call, Code, CodeGenerator, Job, Loaded, PipelineOptions, Returned, Runner, Settings, Target, cpu_lowering,
};
use terrace::dialects::{arith, buffer, func};
use terrace::ir::{Affine, Body, Op, Result, Traits, Value};
use terrace::passes::{Pipeline, builtin_passes};
use terrace::{Backend, Cache, Compiler, Emit, Tensor};

use crate::source;

/// Each instruction is three numbers: an opcode and two operands. It fills the next register.
const CONSTANT: u64 = 0;
const LOAD: u64 = 1;
const ADD: u64 = 2;
const MULTIPLY: u64 = 3;
const STORE: u64 = 4;

#[derive(Debug)]
struct Toy;

impl CodeGenerator for Toy {
    fn name(&self) -> &'static str {
        "toy"
    }

    fn target(&self, _: &Settings) -> Target {
        let mut target = Target::default();
        target.vector_bytes = 0;
        target.has_fma = false;
        target.has_runtime = false;
        target
    }

    fn lowering(&self, options: &PipelineOptions) -> Pipeline {
        let mut passes = cpu_lowering(options);
        passes.append(Pipeline::parse("cse", &builtin_passes()).unwrap());
        passes
    }

    fn generate(&self, job: Job) -> Result<Code> {
        let body = job.module.lookup(job.entry).unwrap();
        let mut registers = HashMap::new();
        let mut instructions = Vec::new();
        for op in body.walk().into_iter().filter(|&op| !body.is::<buffer::Output>(op) && !body.is::<func::Return>(op)) {
            let instruction = select(body, op, &registers);
            registers.extend(body.results(op).iter().map(|&result| (result, instructions.len() as u64)));
            instructions
                .push(instruction.ok_or_else(|| body.error(op, format!("the toy has no `{}`", body.name(op))))?);
        }
        Ok(Code::new(&job, instructions.into_iter().flatten().flat_map(u64::to_le_bytes).collect()))
    }

    fn load(&self, code: &Code, _: &Settings) -> Result<Loaded> {
        let numbers: Vec<_> = code.bytes().as_chunks().0.iter().copied().map(u64::from_le_bytes).collect();
        Ok(Loaded::new(Machine(numbers.as_chunks().0.to_vec())))
    }
}

/// The instruction for an op of a function whose one result has rank 1.
fn select(body: &Body, op: Op, registers: &HashMap<Value, u64>) -> Option<[u64; 3]> {
    let register = |operand: usize| registers[&body.operands(op)[operand]];
    let element = |index: Vec<Affine>| index.first().map_or(Some(0), Affine::as_constant).map(|index| index as u64);
    if body.has(op, Traits::CONSTANT) {
        Some([CONSTANT, body.splat_value(body.result(op))?.to_f64().to_bits(), 0])
    } else if let Some(load) = body.cast::<buffer::Load>(op) {
        Some([LOAD, body.position(load.buffer(body)) as u64, element(load.index(body))?])
    } else if let Some(store) = body.cast::<buffer::Store>(op) {
        Some([STORE, registers[&store.value(body)], element(store.index(body))?])
    } else if body.is::<arith::AddF>(op) {
        Some([ADD, register(0), register(1)])
    } else if body.is::<arith::MulF>(op) {
        Some([MULTIPLY, register(0), register(1)])
    } else {
        None
    }
}

struct Machine(Vec<[u64; 3]>);

impl Runner for Machine {
    fn call(&self, call: Call) -> Result<Returned> {
        let mut registers: Vec<f64> = Vec::new();
        let mut result = vec![0.0; self.0.iter().filter(|instruction| instruction[0] == STORE).count()];
        for &[opcode, first, second] in &self.0 {
            let [x, y] = [first as usize, second as usize];
            registers.push(match opcode {
                CONSTANT => f64::from_bits(first),
                LOAD => call.arguments()[x].get(y).to_f64(),
                ADD => registers[x] + registers[y],
                MULTIPLY => registers[x] * registers[y],
                _ => std::mem::replace(&mut result[y], registers[x]),
            });
        }
        call.finish(vec![Tensor::new(&[result.len() as i64], &result)?])
    }
}

const POLYNOMIAL: &str = "func.func @main(%x: tensor<3xf64>) -> tensor<3xf64> {
  %half = graph.constant dense<0.5> : tensor<3xf64>
  %square = graph.mul %x, %x : tensor<3xf64>
  %y = graph.add %square, %half : tensor<3xf64>
  return %y : tensor<3xf64>
}";

fn toy() -> Compiler {
    Compiler::default().backend(Backend::Custom(&Toy))
}

#[test]
fn it_compiles_for_its_own_target_and_runs() {
    let polynomial = toy().compile(&source(POLYNOMIAL)).unwrap();
    let results = polynomial.run(&[Tensor::new(&[3], &[1.0, 2.0, -3.0]).unwrap()]).unwrap();
    assert_eq!(results[0].to_vec::<f64>().unwrap(), [1.5, 4.5, 9.5]);
    assert!(toy().pipeline().to_string().contains("set-target{vector-bytes=0 fma=false runtime=false}"));
}

#[test]
fn its_calls_are_checked() {
    let polynomial = toy().compile(&source(POLYNOMIAL)).unwrap();
    let error = polynomial.run(&[Tensor::new(&[2], &[1.0, 2.0]).unwrap()]).unwrap_err();
    assert!(error.to_string().contains("tensor<3xf64>"), "{error}");

    // The toy always gives `f64`.
    let narrow = toy().compile(&source(&POLYNOMIAL.replace("f64", "f32"))).unwrap();
    let error = narrow.run(&[Tensor::new(&[3], &[1.0_f32, 2.0, 3.0]).unwrap()]).unwrap_err();
    assert!(error.to_string().contains("the results must be (tensor<3xf32>), but are (tensor<3xf64>)"), "{error}");
}

#[test]
fn its_errors_point_into_the_source() {
    let error = toy().compile(&source(&POLYNOMIAL.replace("graph.add", "graph.sub"))).unwrap_err().to_string();
    assert!(error.contains("the toy has no `arith.") && error.contains("test.mlir:"), "{error}");
    let error = toy().emit(&source(POLYNOMIAL), Emit::Assembly).unwrap_err();
    assert!(error.to_string().contains("the backend `toy` can only emit IR"), "{error}");
}

#[test]
fn the_cache_keeps_its_code_apart() {
    let cache = Cache::default();
    for compiler in [toy(), Compiler::default(), toy()] {
        compiler.cache(Some(cache.clone())).compile(&source(POLYNOMIAL)).unwrap();
    }
    assert_eq!((cache.hits(), cache.misses()), (1, 2));
}
