//! Builds a function for a frontend that is written in Python: any op by its name, and arithmetic on sizes.

mod facts;
mod linear_algebra;
pub(crate) mod objects;

use std::collections::HashMap;
use std::sync::Arc;

use numpy::{PyArrayDescr, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use terrace::Error;
use terrace_core::{self as ir, Affine, Attribute, Block, Body, Diagnostic, Element, Location, Op, OpState, Origin};
use terrace_core::{Source, Traits, Type, Value};
use terrace_dialects::build::known::Known;
use terrace_dialects::build::{Elementary, elements, sizes, special};
use terrace_dialects::func::{Argument, Func, Return};
use terrace_dialects::graph::{Function, Predicate};
use terrace_dialects::{scan, shape};

use self::facts::Facts;
use self::objects::{Dtype, Expression, Handle, Layout, Module, Region, Size};
use crate::arrays::{Borrowed, dtype, element_of, into_array};
use crate::errors::raise;

/// The most elements of a tensor that may hold a shape.
const MAX_FOLLOWED: i64 = 32;

/// A value, with the type of its elements and its sizes.
type Described<'py> = (Handle, Bound<'py, PyArrayDescr>, Vec<Size>);

#[pyclass(module = "terrace._native")]
pub(crate) struct Builder {
    body: Body,
    /// The region at whose end the next op goes.
    #[pyo3(get, set)]
    region: Region,
    location: Location,
    known: Known,
    facts: HashMap<Block, Facts>,
}

#[pymethods]
impl Builder {
    #[new]
    fn new() -> Self {
        let mut body = Body::new(&terrace::context());
        let b = &mut ir::Builder::root(&mut body, Location::default());
        // Constants are shared only once the function has an op.
        let block = b.region(&[], |b, _| _ = b.index(0));
        Func::build(b, "main", Type::function([], []), None, None, None, block);
        Self { body, region: Region(block), location: Location::default(), known: Known::default(), facts: [].into() }
    }

    fn locate(&mut self, label: &str, name: &str, file: Option<&str>, line: u32) {
        let start = (line, 1);
        let position = file.map_or(Origin::Unknown, |file| Origin::File { name: file.into(), start, end: start });
        let origin = Arc::new(Origin::Named(name.into(), Arc::new(position)));
        self.location = Location::new(&Source::new(label, name), 0..name.len()).with_origin(origin);
    }

    fn nested(&mut self) -> Region {
        let block = self.body.new_block(&[]);
        self.facts.insert(block, self.facts.get(&self.region.0).cloned().unwrap_or_default());
        Region(block)
    }

    fn argument<'py>(&mut self, py: Python<'py>, layout: Layout) -> PyResult<Described<'py>> {
        let argument = self.body.push_argument(self.region.0, layout.ty()?);
        self.describe(py, argument, Some(&layout))
    }

    fn constant(&mut self, array: Bound<'_, PyUntypedArray>) -> PyResult<Handle> {
        let element = element_of(&array.dtype())?;
        let tensor = Borrowed::new(array.into_any(), element, || "a constant".to_owned())?.to_tensor()?;
        let splat = tensor.as_splat().and_then(|number| ir::Tensor::splat(number, tensor.shape()).ok());
        Ok(Handle(self.build(|b, _, _| b.constant(splat.unwrap_or(tensor)))))
    }

    fn has_op(&self, name: &str) -> bool {
        self.body.context().op(name).is_some()
    }

    fn create<'py>(
        &mut self,
        py: Python<'py>,
        name: &str,
        operands: Vec<Vec<Handle>>,
        fields: HashMap<String, Bound<'py, PyAny>>,
        regions: Vec<Region>,
        results: Option<Vec<Layout>>,
    ) -> PyResult<Vec<Described<'py>>> {
        let Some(info) = self.body.context().op(name).filter(|info| info.operands.len() == operands.len()) else {
            let message = format!("there is no op `{name}` with {} groups of operands", operands.len());
            return Err(self.refusal(py, Diagnostic::new(message)));
        };
        let mut state = OpState::new(info);
        for (group, handles) in operands.iter().enumerate() {
            state.set_operands(group, &values(handles));
        }
        for (field, object) in &fields {
            if let Some(list) = info.index_lists.iter().position(|list| list == field) {
                state.set_index_list(list, &affines(&object.extract::<Vec<Size>>()?));
            } else if let Some(attribute) = objects::attribute(object)? {
                state.set_attribute(field, attribute);
            }
        }
        state.push_blocks(&Vec::from_iter(regions.iter().map(|region| region.0)));
        if let Some(layouts) = &results {
            state = state.with_results(layouts.iter().map(Layout::ty).collect::<PyResult<Vec<_>>>()?);
        }

        let made = self.build(|b, known, facts| {
            // A terminator can be verified only once its region belongs to an op.
            let op = if info.traits.contains(Traits::TERMINATOR) { b.create(state) } else { b.try_create(state)? };
            Ok(learn(b, known, facts, op))
        });
        let made = made.map_err(|error| self.refusal(py, error))?.into_iter().enumerate();
        made.map(|(n, result)| self.describe(py, result, results.as_ref().map(|layouts| &layouts[n]))).collect()
    }

    fn formula<'py>(&mut self, py: Python<'py>, name: &str, operands: Vec<Handle>) -> PyResult<Described<'py>> {
        let made = self.build(|b, _, _| match (Elementary::from_name(name), &values(&operands)[..]) {
            (Some(function), &[x]) if b.ty(x).element().part().is_float() => Ok(function.build(b, x)),
            (_, operands) => special::apply(b, name, operands),
        });
        let result = made.map_err(|error| self.refusal(py, error))?;
        self.describe(py, result, None)
    }

    fn decompose<'py>(
        &mut self,
        py: Python<'py>,
        name: &str,
        operands: Vec<Handle>,
        flags: Vec<bool>,
    ) -> PyResult<Vec<Described<'py>>> {
        let made = self.build(|b, _, _| linear_algebra::decompose(b, name, &values(&operands), &flags));
        let results = made.map_err(|error| self.refusal(py, error))?;
        results.into_iter().map(|result| self.describe(py, result, None)).collect()
    }

    fn array<'py>(&self, py: Python<'py>, tensor: Handle) -> PyResult<Option<Bound<'py, PyAny>>> {
        let Some(Attribute::Dense(constant)) = self.body.constant_value(tensor.0) else { return Ok(None) };
        into_array(py, constant.clone()).map(Some)
    }

    /// Outside the region of the check that has made them equal, a tensor keeps its own sizes.
    fn rename_sizes(&mut self, tensor: Handle, sizes: Vec<Size>) {
        if self.body.scope(tensor.0) == Some(self.region.0) {
            for (dimension, size) in sizes.iter().enumerate() {
                self.body.remember_size(tensor.0, dimension, ir::Size::Is(size.affine()), &[]);
            }
        }
    }

    fn entries(&mut self, tensor: Handle) -> Vec<Size> {
        self.build(|b, known, _| {
            let elements = listed(b, known, tensor.0);
            elements.into_iter().map(|element| sizes::of_scalar(b, element).into()).collect()
        })
    }

    fn scalar(&mut self, size: Size, dtype: Dtype) -> PyResult<Handle> {
        let element = objects::element(&dtype)?;
        Ok(Handle(self.build(|b, _, _| facts::to_scalar(b, &size.affine(), element))))
    }

    fn hide(&mut self, number: i64) -> Size {
        Affine::from(self.build(|b, _, _| b.index(number))).into()
    }

    fn compute(&mut self, name: &str, operands: Vec<Size>) -> PyResult<Size> {
        let function = match name {
            "add" => Some(Function::Add),
            "mul" => Some(Function::Mul),
            "div" => Some(Function::Div),
            "min" => Some(Function::Min),
            "max" => Some(Function::Max),
            "select" => Some(Function::Select),
            _ => Predicate::ALL.iter().copied().find(|predicate| predicate.keyword() == name).map(Function::Compare),
        };
        let size = self.build(|b, _, facts| facts.apply(b, function?, &affines(&operands)));
        size.map(Size::from).ok_or_else(|| PyValueError::new_err(format!("`{name}` is not defined on these sizes")))
    }

    fn home(&self, expression: Expression) -> Option<Region> {
        expression.0.terms().iter().filter_map(|term| self.body.scope(term.0)).max().map(Region)
    }

    /// The function is copied, which leaves behind the regions that no op has taken and the sizes that were recorded.
    fn finish(&mut self, py: Python<'_>, results: Vec<Handle>) -> PyResult<Module> {
        self.build(|b, _, _| Return::build(b, &values(&results)));
        for op in self.body.walk().into_iter().rev() {
            if self.body.is_dead(op) {
                self.body.erase(op);
            }
        }
        let types = self.body.types(self.body.arguments(self.region.0)).into_iter().enumerate();
        let arguments: Vec<_> = types.map(|(n, ty)| Argument::new(&format!("input{n}"), ty)).collect();
        let mut module = ir::Module::new(self.body.context());
        let copy = |b: &mut ir::Builder, inputs: &[Value]| Ok(b.import_block(&self.body, self.region.0, inputs));
        Func::define(&mut module, "main", Location::default(), &arguments, copy).map_err(|it| self.refusal(py, it))?;
        Ok(Module(module))
    }
}

impl Builder {
    /// Makes ops. Those on scalars then move to the outermost region that has their operands, which is how the shape of
    /// a trace's rows comes to be known before its loop.
    fn build<T>(&mut self, make: impl FnOnce(&mut ir::Builder, &mut Known, &mut Facts) -> T) -> T {
        let block = self.region.0;
        let b = &mut ir::Builder::at_end(&mut self.body, block, self.location.clone());
        let last = b.last(block);
        let made = make(b, &mut self.known, self.facts.entry(block).or_default());

        let mut next = last.map_or(b.first(block), |last| b.next(last));
        while let Some(op) = next {
            next = b.next(op);
            let gives_scalar = matches!(b.results(op), &[result] if b.ty(result).is_scalar());
            let home = b.operands(op).iter().filter_map(|&operand| b.scope(operand)).max();
            if let Some(outer) = home.filter(|&home| home != block && gives_scalar && b.is_speculatable(op)) {
                b.moved_to_end(outer).insert(op);
            }
        }
        made
    }

    /// Settles the sizes of a new value, so that each is asked for once. Those that its layout gives are taken on trust.
    fn describe<'py>(&mut self, py: Python<'py>, value: Value, layout: Option<&Layout>) -> PyResult<Described<'py>> {
        let ty = self.body.ty(value);
        let settle = |dimension| {
            let given = layout.and_then(|layout| layout.size(dimension));
            let size = given.unwrap_or_else(|| self.build(|b, _, _| shape::size(b, value, dimension)));
            self.body.remember_size(value, dimension, ir::Size::Is(size.clone()), &[]);
            Size::from(size)
        };
        let sizes = (0..ty.rank()).map(settle).collect();
        Ok((Handle(value), dtype(py, ty.element())?.clone(), sizes))
    }

    fn refusal(&self, py: Python<'_>, error: Diagnostic) -> PyErr {
        raise(py, &Error::Compile(error.at(&self.location)))
    }
}

/// Learns from a new op, and gives its results. Those that turn out to be constant are replaced.
fn learn(b: &mut ir::Builder, known: &mut Known, facts: &mut Facts, op: Op) -> Vec<Value> {
    let operands = b.operands(op).to_vec();
    if b.is::<scan::Assert>(op) {
        facts.assume(b, operands[0]);
    }
    let &[result] = b.results(op) else { return b.results(op).to_vec() };
    let ty = b.ty(result);
    let is_small = ty.count().is_some_and(|count| count <= MAX_FOLLOWED);
    let may_hold_sizes = ty.is_tensor() && matches!(ty.element(), Element::I64 | Element::I1);
    let has_constant_operands = operands.iter().all(|&operand| b.constant_value(operand).is_some());
    if !(is_small && may_hold_sizes || has_constant_operands) {
        return vec![result];
    }
    for operand in operands {
        if b.ty(operand).rank() == 0 && !b.ty(operand).element().is_float() {
            listed(b, known, operand);
        }
    }
    known.learn_by(b, op, &|b, function, operands, element| facts.compute(b, function, operands, element));
    let simplest = known.simplest(b, result);
    vec![if b.constant_value(simplest).is_some() { simplest } else { result }]
}

/// The elements of a tensor as scalars, which are the same each time.
fn listed(b: &mut ir::Builder, known: &mut Known, tensor: Value) -> Vec<Value> {
    let scalars = known.elements(b, tensor).unwrap_or_else(|| elements(b, tensor));
    known.list(tensor, scalars.clone());
    scalars
}

fn values(handles: &[Handle]) -> Vec<Value> {
    handles.iter().map(|handle| handle.0).collect()
}

fn affines(sizes: &[Size]) -> Vec<Affine> {
    sizes.iter().map(Size::affine).collect()
}
