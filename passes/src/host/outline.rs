//! Moves an op into a `host.func` of its own, which passes leave alone.

use std::sync::Arc;

use rustc_hash::FxHashSet;
use terrace_core::{Body, Builder, Mapping, Module, Op, Result, Traits, Type, Value, bail};
use terrace_dialects::graph::{Extract, FromElements};
use terrace_dialects::host;
use terrace_dialects::scan::Yield;

/// The functions that are made for one module.
pub(super) struct Outliner {
    taken: FxHashSet<String>,
    made: Vec<Body>,
}

/// What takes the place of an op.
pub(super) struct Outlined {
    pub(super) function: Arc<str>,
    pub(super) arguments: Vec<Value>,
    pub(super) result_types: Vec<Type>,
}

impl Outliner {
    /// Lets `rewrite` outline ops of each function, and adds what that makes to the module.
    pub(super) fn run(module: &mut Module, rewrite: impl Fn(&mut Self, &mut Body) -> Result<()>) -> Result<()> {
        let taken = module.bodies().iter().filter_map(Body::symbol).map(String::from).collect();
        let mut outliner = Self { taken, made: Vec::new() };
        let mut functions = module.bodies_mut().iter_mut().filter(|body| !body.has(body.root(), Traits::SEALED));
        functions.try_for_each(|body| rewrite(&mut outliner, body))?;
        module.bodies_mut().append(&mut outliner.made);
        Ok(())
    }

    /// Replaces `op` by the op that `call` builds. Scalars go in and out as tensors of rank 0.
    pub(super) fn replace(
        &mut self,
        body: &mut Body,
        op: Op,
        call: impl FnOnce(&mut Builder, Outlined) -> Op,
    ) -> Result<()> {
        let (inputs, results): (Vec<_>, _) = (body.inputs(op).collect(), body.results(op).to_vec());
        let mut types = inputs.iter().chain(&results).map(|&value| body.ty(value));
        if let Some(ty) = types.find(|ty| !ty.is_tensor() && !ty.is_scalar()) {
            bail!("cannot compile `{}`: only tensors and scalars can be passed to the host, not {ty}", body.name(op));
        }
        let tensors = |values: &[Value]| values.iter().map(|&value| body.ty(value).to_tensor()).collect::<Vec<_>>();
        let (argument_types, result_types) = (tensors(&inputs), tensors(&results));

        let function = self.fresh_name();
        let mut outlined = Body::new(body.context());
        let root = &mut Builder::root(&mut outlined, body.location(op).clone());
        let block = root.region(&argument_types, |b, arguments| {
            let mut mapping = Mapping::default();
            for (&input, &argument) in inputs.iter().zip(arguments) {
                mapping.insert(input, unwrap(b, argument, body.ty(input)));
            }
            b.import_op(body, op, &mut mapping);
            let yielded: Vec<_> = results.iter().map(|&result| wrap(b, mapping.get(result))).collect();
            Yield::build(b, &yielded);
        });
        host::Func::build(root, function.clone(), block);
        if let Some(symbol) = outlined.referenced_symbols().first() {
            bail!("cannot compile `{}`: it runs on the host, and so cannot refer to @{symbol}", body.name(op));
        }
        self.made.push(outlined);

        let b = &mut Builder::before(body, op);
        let arguments = inputs.iter().map(|&input| wrap(b, input)).collect();
        let call = call(b, Outlined { function, arguments, result_types });
        let given = b.results(call).to_vec().into_iter().zip(b.types(&results));
        let given: Vec<_> = given.map(|(tensor, ty)| unwrap(b, tensor, ty)).collect();
        b.replace(op, given);
        Ok(())
    }

    fn fresh_name(&mut self) -> Arc<str> {
        let mut names = (self.made.len()..).map(|number| format!("host{number}"));
        names.find(|name| self.taken.insert(name.clone())).expect("there is no last name").into()
    }
}

fn wrap(b: &mut Builder, value: Value) -> Value {
    let ty = b.ty(value);
    if ty.is_scalar() { FromElements::build(b, &[value], ty.to_tensor()) } else { value }
}

fn unwrap(b: &mut Builder, tensor: Value, wanted: Type) -> Value {
    if wanted.is_scalar() { Extract::build(b, tensor, &[]) } else { tensor }
}
