//! What the translation asks of an emitter. Nothing here knows Terrace's ops, or any instruction.
//!
//! An emitter builds one function in SSA form, and gives it what its instructions can do. Where it answers `None`, the
//! formulas in `floats`, `integers` and `lanes` make up for that, the same way for every emitter.

mod available;
mod floats;
mod integers;
mod lanes;
mod layout;

pub(crate) use available::{Available, Key};
pub(crate) use cranelift_codegen::ir::condcodes::IntCC;
pub(crate) use cranelift_codegen::ir::{Block, Value};
pub(crate) use floats::Extreme;
pub(crate) use layout::Layout;
use smallvec::SmallVec;
use terrace_dialects::graph::Function;
use terrace_native::Slot;

/// A short list of values.
pub(crate) type Values = SmallVec<[Value; 8]>;

/// Appends to a function that takes addresses and indices, and returns a status.
pub(crate) trait Emit:
    Control + Calls + Memory + Constants + Integers + Floats + Choices + Lanes + Conversions
{
}

impl<E: Control + Calls + Memory + Constants + Integers + Floats + Choices + Lanes + Conversions> Emit for E {}

/// Blocks and branches.
pub(crate) trait Control {
    /// A block with such parameters. It gets its place when it is entered.
    fn block(&mut self, parameters: &[Layout]) -> Block;
    /// Goes on in a new block, and returns its parameters.
    fn enter(&mut self, block: Block) -> Values;
    /// Says that the current block hardly ever runs.
    fn mark_cold(&mut self);
    fn jump(&mut self, target: Block, arguments: &[Value]);
    fn branch(&mut self, condition: Value, then: (Block, &[Value]), otherwise: (Block, &[Value]));
    fn finish_with(&mut self, status: Value);
    /// Jumps to the first block of a loop, goes on there, and returns its parameters. So many vector constants may stay in
    /// registers while it runs.
    fn enter_loop(&mut self, head: Block, arguments: &[Value], spare_registers: usize) -> Values;
    fn leave_loop(&mut self);
    /// The values that dominate the current block and are worth computing only once.
    fn available(&mut self) -> &mut Available;

    /// Computes a value unless it is available.
    fn shared(&mut self, key: Key, compute: impl FnOnce(&mut Self) -> Value) -> Value
    where
        Self: Sized,
    {
        self.available().get(key).unwrap_or_else(|| {
            let value = compute(self);
            self.available().insert(key, value)
        })
    }
}

/// The [frame](terrace_native::Frame), its slots, and the `extern "C"` functions in them.
pub(crate) trait Calls {
    fn set_frame(&mut self, frame: Value);
    fn frame(&self) -> Value;
    /// Reads a slot that the caller has set.
    fn slot(&mut self, slot: Slot) -> Value;
    fn call(&mut self, function: Slot, arguments: &[Value], result: Option<Layout>) -> Option<Value>;
    /// Applies a function of one float to each lane, in a call that is hardly ever made. C's convention would have all
    /// floats spilled around it, taken or not, so it goes through a *shield*: code that saves every register itself.
    fn call_shielded(&mut self, function: Slot, layout: Layout, argument: Value) -> Value;
    /// The address of some bytes on the stack. Each request gets the same place, so that the stack does not grow with them.
    fn scratch(&mut self, bytes: usize) -> Value;
}

/// Loads and stores, which touch no byte beyond their value. A mask has a byte for each lane in memory.
pub(crate) trait Memory {
    fn load(&mut self, layout: Layout, address: Value, displacement: i32) -> Value;
    fn store(&mut self, layout: Layout, value: Value, address: Value, displacement: i32);
    /// Reads the first `count` lanes, if there are instructions for that. The others are zero.
    fn load_first(&mut self, _: Layout, _count: Value, _address: Value, _displacement: i32) -> Option<Value> {
        None
    }
    /// Writes the first `count` lanes, if there are instructions for that.
    fn store_first(
        &mut self,
        _: Layout,
        _count: Value,
        _value: Value,
        _address: Value,
        _displacement: i32,
    ) -> Option<()> {
        None
    }
    /// Reads a byte that another thread may change.
    fn load_flag(&mut self, address: Value) -> Value;
}

/// Constants, which are made where they are used. Made once, they would be spilled, and a reload costs the same.
pub(crate) trait Constants {
    /// A constant, from the bits of each lane.
    fn constant(&mut self, layout: Layout, lane: &dyn Fn(usize) -> u64) -> Value;
    /// The bits of an integer constant, or of every lane of one, extended with zeros.
    fn as_integer(&self, value: Value) -> Option<u64>;

    /// A scalar or vector with these bits in every lane.
    fn splat(&mut self, layout: Layout, bits: u64) -> Value {
        self.constant(layout, &|_| bits)
    }

    /// As [`Self::splat`], for the last operand of float arithmetic.
    fn last_operand(&mut self, layout: Layout, bits: u64) -> Value {
        self.splat(layout, bits)
    }

    /// A float, or a vector with it in every lane.
    fn number(&mut self, layout: Layout, value: f64) -> Value {
        self.splat(layout, if layout.lane_bytes() == 4 { (value as f32).to_bits().into() } else { value.to_bits() })
    }
}

/// Integer arithmetic.
pub(crate) trait Integers {
    /// Applies a function, if there are instructions for it. Scalars have them for every function of integers.
    fn on_integers(&mut self, function: Function, signed: bool, layout: Layout, x: &[Value]) -> Option<Value>;
    /// The high half of a product. Scalars have it.
    fn multiply_high(&mut self, signed: bool, layout: Layout, lhs: Value, rhs: Value) -> Option<Value>;
    /// Whether the product of two signed indices does not overflow.
    fn product_fits(&mut self, lhs: Value, rhs: Value) -> Value;
}

/// Floating-point arithmetic.
pub(crate) trait Floats {
    /// Applies a function, if there are instructions for it. `And`, `Or` and `Xor` work on the bits.
    fn on_floats(&mut self, function: Function, layout: Layout, x: &[Value]) -> Option<Value>;
    /// x86's minimum or maximum, which is `fallback` if the operands are equal or unordered.
    fn extreme_or(&mut self, which: Extreme, layout: Layout, value: Value, fallback: Value) -> Value;
    /// Whether [`Self::extreme_or`] is one instruction.
    fn has_extreme_or(&self) -> bool;
}

/// Comparisons and selects. None of them branches.
pub(crate) trait Choices {
    fn compare_integers(&mut self, layout: Layout, condition: IntCC, lhs: Value, rhs: Value) -> Value;
    /// `table` is the outcome if `lhs` is less, equal, greater, and unordered.
    fn compare_floats(&mut self, layout: Layout, table: [bool; 4], lhs: Value, rhs: Value) -> Value;
    /// Chooses by a mask, or by one `i1` for all lanes.
    fn select(&mut self, layout: Layout, condition: Value, on_true: Value, on_false: Value) -> Value;
}

/// Moving scalars into and out of lanes. The layout is the vector's.
pub(crate) trait Lanes {
    fn broadcast(&mut self, layout: Layout, scalar: Value) -> Value;
    fn assemble(&mut self, layout: Layout, scalars: &[Value]) -> Value;
    fn extract(&mut self, layout: Layout, vector: Value, lane: usize) -> Value;
    /// Picks lanes from two vectors, if there are instructions for that.
    fn shuffle(&mut self, layout: Layout, vectors: [Value; 2], picks: &[usize]) -> Option<Value>;
}

/// Conversions between element types.
pub(crate) trait Conversions {
    /// The same number in another type, if there are instructions for that. Scalars have them. The elements of the layouts
    /// say which integers are signed. A float that is out of range gives some integer.
    fn convert(&mut self, value: Value, from: Layout, to: Layout) -> Option<Value>;
    /// The same bits in another type of the same width.
    fn bitcast(&mut self, value: Value, from: Layout, to: Layout) -> Value;
}
