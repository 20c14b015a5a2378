//! Turns the assignments to a global into SSA form: it is read once at the top, and written once at the end.
//!
//! ```text
//!                                             %start = buffer.read_global @g
//! scan.for %i = 0 to 9 {                      %end = scan.for %i = 0 to 9 state(%x = %start) {
//!   %x = buffer.read_global @g          =>      scan.yield f(%x)
//!   buffer.write_global f(%x), @g }           }
//!                                             buffer.write_global %end, @g
//! ```
//!
//! Loops and branches that assign it get a state or a result for it. It is legal where nothing else can see the global:
//! the function makes no call, and does not take its storage. A call that fails then assigns nothing.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;
use terrace_core::{Block, Body, Builder, Op, Result, Traits, Type, Value};
use terrace_dialects::buffer::{GetGlobal, ReadGlobal, WriteGlobal};
use terrace_dialects::scan::{self, Access, Channel, Editor, Scan, While};

use crate::{Options, Pass};

pub(crate) static PROMOTE_GLOBALS: Pass =
    Pass::on_functions("promote-globals", "Reads each global once, and writes it back once", run);

fn run(body: &mut Body, _: &Options) -> Result<()> {
    let (mut globals, mut exposed) = (BTreeMap::<String, Vec<Op>>::new(), FxHashSet::default());
    for op in body.walk() {
        let read = body.cast::<ReadGlobal>(op).map(|read| read.global(body));
        if let Some(name) = read.or_else(|| Some(body.cast::<WriteGlobal>(op)?.global(body))) {
            globals.entry(name.to_string()).or_default().push(op);
        } else if let Some(taken) = body.cast::<GetGlobal>(op) {
            exposed.insert(taken.global(body).to_string());
        }
    }
    // Any other mention of a symbol may be a call.
    if globals.is_empty()
        || body.referenced_symbols().iter().any(|&name| !globals.contains_key(name) && !exposed.contains(name))
    {
        return Ok(());
    }
    for (name, accesses) in globals.into_iter().filter(|(name, _)| !exposed.contains(name)) {
        if let Some(variable) = Variable::of(body, &accesses) {
            variable.promote(body, &name, accesses[0]);
        }
    }
    Ok(())
}

struct Variable {
    ty: Type,
    /// The reads and writes, and the ops around them.
    involved: FxHashSet<Op>,
    /// The writes, and the ops around them.
    assigning: FxHashSet<Op>,
}

impl Variable {
    /// Fails if an assignment stands where no value can be passed out: in the test of a loop, or in an unknown op.
    fn of(body: &Body, accesses: &[Op]) -> Option<Self> {
        let around = |&op: &Op| body.ancestors(op).filter(|&ancestor| ancestor != body.root());
        let assigning: FxHashSet<_> =
            accesses.iter().filter(|&&op| body.is::<WriteGlobal>(op)).flat_map(around).collect();
        let passes_out = |&op: &Op| {
            let parent = body.parent_op(op).expect("it is in the function");
            let is_in_test = body.cast::<While>(parent).is_some_and(|it| body.parent(op) == Some(it.test(body)));
            parent == body.root() || body.is::<Scan>(parent) || (scan::channels(body, parent).is_some() && !is_in_test)
        };
        let value = body.results(accesses[0]).iter().chain(body.operands(accesses[0])).next()?;
        let involved = accesses.iter().flat_map(around).collect();
        assigning.iter().all(passes_out).then(|| Self { ty: body.ty(*value), involved, assigning })
    }

    fn promote(&self, body: &mut Body, name: &str, first_access: Op) {
        let entry = body.entry().expect("the function has a body");
        let (top, terminator) = (body.first(entry).expect("it has ops"), body.terminator(entry));
        let b = &mut Builder::before(body, first_access);
        let start = ReadGlobal::build(&mut b.moved_before(top), name, self.ty);
        let end = self.rename(b, entry, start);
        if end != start {
            WriteGlobal::build(&mut b.moved_before(terminator), end, name);
        }
        let read = b.definer(start);
        b.erase_dead(read.as_slice());
    }

    /// Replaces the accesses in a block, given what the global holds at its start. Returns what it holds at the end.
    fn rename(&self, body: &mut Body, block: Block, mut current: Value) -> Value {
        for op in body.op_list(block).into_iter().filter(|op| self.involved.contains(op)) {
            if body.is::<ReadGlobal>(op) {
                Builder::before(body, op).replace(op, [current]);
            } else if let Some(write) = body.cast::<WriteGlobal>(op) {
                current = write.value(body);
                body.erase(op);
            } else if self.assigning.contains(&op) {
                current = self.thread(body, op, current);
            } else {
                for region in body.blocks(op).to_vec() {
                    self.rename(body, region, current);
                }
            }
        }
        current
    }

    /// Passes the variable through a loop or branch, and returns the new result.
    fn thread(&self, body: &mut Body, op: Op, initial: Value) -> Value {
        let regions = body.blocks(op).to_vec();
        if let Some(scan) = body.cast::<Scan>(op) {
            let mut editor = Editor::open(body, scan);
            let state = editor.add_state(body, initial, Access::default()).clone();
            let parts = editor.finish(body);
            let next = self.rename(body, regions[0], state.previous[0]);
            body.set_operand(body.terminator(regions[0]), parts.states.len() - 1, next);
            return state.result;
        }
        let mut channels = scan::channels(body, op).expect("the op passes values out");
        let is_loop = body.has(op, Traits::REPEATS);
        let yielded = vec![initial; if is_loop { 1 } else { regions.len() }];
        let channel = Channel::new(body, op, is_loop.then_some(initial), yielded);
        channels.push(channel.clone());
        scan::set_channels(body, op, &channels);
        for (position, &region) in regions.iter().enumerate() {
            let last = self.rename(body, region, channel.arguments.get(position).copied().unwrap_or(initial));
            if !is_loop || position + 1 == regions.len() {
                body.set_operand(body.terminator(region), channels.len() - 1, last);
            }
        }
        channel.result
    }
}
