//! Copies ops of a trace into a function of their own.

use std::collections::{HashMap, HashSet};

use terrace_core::{Attribute, Body, Location, Mapping, Module, Op, Value};
use terrace_dialects::autodiff::Reverse;
use terrace_dialects::func::Func;

/// Some ops of one block, in order, and the values that are wanted of them.
pub(super) struct Excerpt<'a> {
    pub(super) body: &'a Body,
    pub(super) ops: &'a [Op],
    pub(super) results: &'a [Value],
}

impl Excerpt<'_> {
    /// The values that it needs and does not define, in order of first use.
    fn free_values(&self) -> Vec<Value> {
        let mut seen: HashSet<_> = self.ops.iter().flat_map(|&op| self.body.results(op)).copied().collect();
        let used = self.ops.iter().flat_map(|&op| self.body.inputs(op)).chain(self.results.iter().copied());
        used.filter(|&value| seen.insert(value)).collect()
    }

    /// Those of them that are not constants.
    pub(super) fn inputs(&self) -> Vec<Value> {
        self.free_values().into_iter().filter(|&value| self.body.constant_value(value).is_none()).collect()
    }

    /// A function that takes `arguments`, among which are all the [inputs](Self::inputs). Equal ops give equal functions,
    /// whatever else the trace holds.
    pub(super) fn function(&self, name: &str, arguments: &[Value], site: &Location) -> Body {
        let source = self.body;
        let mut function =
            Func::new_body(source.context(), name, site.clone(), &source.types(arguments), |b, copies| {
                let mut mapping = Mapping::default();
                for (&argument, &copy) in arguments.iter().zip(copies) {
                    mapping.insert(argument, copy);
                    b.set_argument_location(copy, source.value_location(argument));
                }
                let constants = self.free_values().into_iter().filter(|&value| source.constant_value(value).is_some());
                for op in constants.filter_map(|constant| source.definer(constant)).chain(self.ops.iter().copied()) {
                    b.import_op(source, op, &mut mapping);
                }
                mapping.get_all(self.results)
            });
        if name != "main" {
            function.set_attribute(function.root(), "sym_visibility", "private".into());
        }
        function
    }
}

/// The module of `main` and of the `functions` that it differentiates, which are named anew in order of use.
pub(super) fn link(main: Body, functions: &HashMap<String, Body>) -> Module {
    let mut module = Module::new(main.context());
    let bodies = module.bodies_mut();
    bodies.push(main);
    let mut linked = 0;
    while linked < bodies.len() {
        for request in bodies[linked].find::<Reverse>() {
            let (mut callee, name) =
                (functions[&*request.callee(&bodies[linked])].clone(), format!("loss{}", bodies.len()));
            callee.set_attribute(callee.root(), "sym_name", name.as_str().into());
            bodies[linked].set_attribute(request.op(), "callee", Attribute::Symbol(name.into()));
            bodies.push(callee);
        }
        linked += 1;
    }
    module
}
