//! The interpreter: the specification that every pass and backend is tested against.
//!
//! It knows no dialect. It walks the ops of a function and asks each to evaluate itself, so it runs the IR at every
//! level, and shares nothing with the lowering.

use std::collections::HashMap;

use cranelift_entity::SecondaryMap;
use terrace_core::text::SymbolName;
use terrace_core::{
    Block, Body, Buffer, Datum, Diagnostic, Machine, Module, Result, Tensor, Type, TypeKind, Value, bail, ensure,
};

/// How deeply calls and regions may nest while running.
const MAX_DEPTH: usize = 400;

/// Runs the functions of a module. The contents of its globals last as long as it does.
pub struct Interpreter<'a> {
    module: &'a Module,
    globals: HashMap<String, Datum>,
    depth: usize,
}

/// The contents of a module's globals between calls. By default they are as the module declares them.
#[derive(Clone, Debug, Default)]
pub struct Globals(Vec<(String, Tensor)>);

impl Globals {
    /// Takes the contents of the globals with the `wanted` names from a `later` state, and keeps the rest.
    pub fn update(&mut self, later: Self, wanted: impl Fn(&str) -> bool) {
        self.0.retain(|(name, _)| !wanted(name));
        self.0.extend(later.0.into_iter().filter(|(name, _)| wanted(name)));
    }
}

impl<'a> Interpreter<'a> {
    /// An interpreter for a verified module.
    pub fn new(module: &'a Module) -> Self {
        Self { module, globals: HashMap::new(), depth: 0 }
    }

    /// Calls a function. Whatever its level, arguments and results are tensors: a scalar is one of rank 0, and a
    /// buffer is copied in or out.
    pub fn call(&mut self, function: &str, arguments: &[Tensor]) -> Result<Vec<Tensor>> {
        let (body, entry) = self.function(function)?;
        let parameters = body.types(body.arguments(entry));
        ensure!(
            parameters.len() == arguments.len(),
            "{} takes {} arguments, not {}",
            SymbolName(function),
            parameters.len(),
            arguments.len()
        );
        let arguments =
            arguments.iter().zip(parameters).map(|(tensor, ty)| to_datum(tensor, ty)).collect::<Result<_>>()?;
        self.invoke(function, arguments)?.into_iter().map(to_tensor).collect()
    }

    /// The contents of the globals that have been used so far. Unlike the interpreter, they can go to another thread.
    pub fn save_globals(&self) -> Result<Globals> {
        let saved = self.globals.iter().map(|(name, datum)| Ok((name.clone(), to_tensor(datum.clone())?)));
        saved.collect::<Result<_>>().map(Globals)
    }

    /// Carries on from the globals that an interpreter of the same module has saved.
    pub fn restore_globals(&mut self, Globals(saved): &Globals) -> Result<()> {
        let restored = saved.iter().map(|(name, tensor)| Ok((name.clone(), Buffer::from_tensor(tensor)?.into())));
        self.globals = restored.collect::<Result<_>>()?;
        Ok(())
    }

    fn symbol(&self, name: &str) -> Result<&'a Body> {
        self.module.lookup(name).ok_or_else(|| Diagnostic::new(format!("there is no {}", SymbolName(name))))
    }

    fn function(&self, name: &str) -> Result<(&'a Body, Block)> {
        let body = self.symbol(name)?;
        Ok((body, body.entry().ok_or_else(|| Diagnostic::new(format!("{} has no body", SymbolName(name))))?))
    }

    fn invoke(&mut self, function: &str, arguments: Vec<Datum>) -> Result<Vec<Datum>> {
        let (body, entry) = self.function(function)?;
        Frame { interpreter: self, body, values: SecondaryMap::new() }.run(entry, arguments)
    }
}

fn to_datum(tensor: &Tensor, ty: Type) -> Result<Datum> {
    ensure!(
        ty.try_element() == Some(tensor.element()) && ty.shape_may_equal(tensor.ty()),
        "expected {ty}, but was given {}",
        tensor.ty()
    );
    Ok(match ty.kind() {
        TypeKind::Scalar => tensor.get(0).into(),
        TypeKind::MemRef => Buffer::from_tensor(tensor)?.into(),
        _ => tensor.clone().like(ty).into(),
    })
}

fn to_tensor(datum: Datum) -> Result<Tensor> {
    match datum {
        Datum::Scalar(scalar) => Tensor::splat(scalar, &[]),
        Datum::Tensor(tensor) => tensor.like(Type::index()).expanded(),
        Datum::Buffer(buffer) => buffer.to_tensor(),
        _ => bail!("a result is not an array"),
    }
}

/// One running function.
struct Frame<'a, 'i> {
    interpreter: &'i mut Interpreter<'a>,
    body: &'a Body,
    values: SecondaryMap<Value, Option<Datum>>,
}

impl Frame<'_, '_> {
    fn bind(&mut self, values: &[Value], data: Vec<Datum>) {
        for (&value, datum) in values.iter().zip(data) {
            self.values[value] = Some(datum);
        }
    }

    fn run_ops(&mut self, block: Block) -> Result<()> {
        let body = self.body;
        for op in body.ops(block).take_while(|&op| body.next(op).is_some()) {
            let results = body.evaluate(op, self)?;
            self.bind(body.results(op), results);
        }
        Ok(())
    }
}

impl Machine for Frame<'_, '_> {
    fn get(&self, value: Value) -> &Datum {
        self.values[value].as_ref().expect("a value is defined before it is used")
    }

    fn run(&mut self, block: Block, arguments: Vec<Datum>) -> Result<Vec<Datum>> {
        ensure!(self.interpreter.depth < MAX_DEPTH, "calls and regions nest more than {MAX_DEPTH} deep");
        self.bind(self.body.arguments(block), arguments);
        self.interpreter.depth += 1;
        let outcome = self.run_ops(block);
        self.interpreter.depth -= 1;
        outcome.map(|()| self.get_all(self.body.yielded(block)))
    }

    fn call(&mut self, function: &str, arguments: Vec<Datum>) -> Result<Vec<Datum>> {
        self.interpreter.invoke(function, arguments)
    }

    fn global(&mut self, symbol: &str) -> Result<Datum> {
        if let Some(known) = self.interpreter.globals.get(symbol) {
            return Ok(known.clone());
        }
        let definition = self.interpreter.symbol(symbol)?;
        let Some(initial) = definition.evaluate(definition.root(), self)?.pop() else {
            bail!("{} holds no state", SymbolName(symbol))
        };
        self.interpreter.globals.insert(symbol.to_owned(), initial.clone());
        Ok(initial)
    }
}
