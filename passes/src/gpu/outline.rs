//! Makes the body of each `kernel.launch` a function, which launches with the same body share.
//!
//! ```text
//!                                                       func.func private @kernel0(%block, %thread, %x)
//! kernel.launch %block to 4, %thread to 256 {    =>         attributes {kernel.threads = 256} { ... }
//!   ... %x ... }                                        kernel.launch_func @kernel0[4](%x)
//! ```

use std::sync::Arc;

use rustc_hash::FxHashMap;
use terrace_core::text::PrintOptions;
use terrace_core::{Body, Builder, Module, Result, Traits, Type, Value};
use terrace_dialects::func::Func;
use terrace_dialects::kernel::{self, Launch, LaunchFunc, Shared};
use terrace_dialects::vector;

use super::cells::{carrier, reinterpret};
use super::storage::sink;
use crate::{Options, Pass, stages};

pub(crate) static OUTLINE_KERNELS: Pass =
    Pass::on_module("outline-kernels", "Turns the bodies of launches into functions, each distinct one once", run)
        .takes(&stages::BUFFERS);

fn run(module: &mut Module, options: &Options) -> Result<()> {
    // One word of a kernel's parameters is for its status.
    let max_words = options.target().parameter_bytes as usize / size_of::<u64>() - 1;
    let mut names = FxHashMap::<String, Arc<str>>::default();
    let mut free_names = (0..).map(|number| Arc::<str>::from(format!("kernel{number}")));
    for position in 0..module.bodies().len() {
        for launch in module.bodies()[position].find::<Launch>() {
            let body = &mut module.bodies_mut()[position];
            if let Some(inner) = body.nested(launch.op()).into_iter().find(|&op| body.is::<Launch>(op)) {
                return Err(body.error(inner, "a kernel cannot launch another"));
            }
            let (mut kernel, arguments) = outline(body, launch, max_words)?;
            // Values are numbered in order when they are printed, so the text is a structural key.
            let name = names.entry(kernel.print(PrintOptions::default())).or_insert_with(|| {
                let name = free_names.find(|name| module.lookup(name).is_none()).expect("there is no last name");
                kernel.set_attribute(kernel.root(), "sym_name", (*name).into());
                module.bodies_mut().push(kernel);
                name
            });
            let b = &mut Builder::before(&mut module.bodies_mut()[position], launch);
            LaunchFunc::build(b, &arguments, &launch.blocks(b), &**name);
            b.erase(launch);
        }
    }
    Ok(())
}

/// The kernel for a launch, without a name, and the values that it must be given.
fn outline(body: &mut Body, launch: Launch, max_words: usize) -> Result<(Body, Vec<Value>)> {
    let (op, region) = (launch.op(), launch.region(body));
    sink(body, op, |body, op| body.has(op, Traits::VIEW) || body.has(op, Traits::CONSTANT));
    for shared in body.nested(op).into_iter().rev().filter(|&op| body.is::<Shared>(op)).collect::<Vec<_>>() {
        body.move_before(shared, body.first(region).expect("it has ops"));
    }

    let (mut arguments, top) = (Vec::new(), body.first(region).expect("it has ops"));
    for capture in body.captures(op) {
        let ty = body.ty(capture);
        let mut pass = |body: &mut Body, value: Value| {
            let is_buffer = ty.is_memref();
            let outside = if is_buffer {
                value
            } else {
                reinterpret(&mut Builder::before(body, op), value, carrier(ty.element()))
            };
            arguments.push(outside);
            let inside = body.push_argument(region, body.ty(outside));
            if is_buffer { inside } else { reinterpret(&mut Builder::before(body, top), inside, ty.element()) }
        };
        let inside = if ty.is_vector() {
            let lane = |lane: i64| {
                let scalar = vector::Extract::build(&mut Builder::before(body, op), capture, [lane as usize]);
                pass(body, scalar)
            };
            let lanes: Vec<_> = (0..ty.count().unwrap_or(0)).map(lane).collect();
            vector::FromElements::build(&mut Builder::before(body, top), &lanes, ty)
        } else {
            pass(body, capture)
        };
        body.replace_uses_if(capture, inside, |body, user| body.ancestor_in(user, region).is_some());
    }
    let words = |ty: &Type| 1 + ty.shape().iter().filter(|size| size.is_dynamic()).count();
    if body.types(&arguments).iter().map(words).sum::<usize>() > max_words {
        return Err(body.error(op, format!("this kernel needs more than {max_words} values from the host")));
    }

    let types = body.types(body.arguments(region));
    let mut kernel = Func::new_body(body.context(), "kernel", body.location(op).clone(), &types, |b, parameters| {
        b.import_block(body, region, parameters);
        Vec::new()
    });
    kernel.set_attribute(kernel.root(), "sym_visibility", "private".into());
    kernel.set_attribute(kernel.root(), kernel::THREADS, launch.threads(body).into());
    Ok((kernel, arguments))
}
