//! Ops of dialects that nobody has registered. Nothing is known about one, so it is kept as it was written.

use rustc_hash::FxHashMap;
use terrace_fork::{Lazy, ShortLock};

use super::constraint::ANY;
use super::{Arity, AttributeField, Behavior, Field, Hooks, OpInfo, OpType, Traits};
use crate::{Attribute, Op};

static VALUES: [Field; 1] = [Field { name: "values", arity: Arity::Many, constraint: ANY }];
static REGIONS: [Field; 1] = [Field { name: "regions", arity: Arity::Many, constraint: ANY }];

/// Its one attribute holds what stands between `<{` and `}>`, which must be printed there again.
static PROPERTIES: [AttributeField; 1] = [AttributeField::new::<Option<Attribute>>("<properties>")];

#[derive(Clone, Copy)]
struct Unregistered(Op);

impl From<Unregistered> for Op {
    fn from(op: Unregistered) -> Self {
        op.0
    }
}

impl OpType for Unregistered {
    fn info() -> &'static OpInfo {
        OpInfo::unregistered("unregistered")
    }

    fn wrap(op: Op) -> Self {
        Self(op)
    }
}

impl Behavior for Unregistered {}

impl OpInfo {
    /// The declaration that stands in for an unknown op's. Like a type, it is interned for the life of the process.
    pub(crate) fn unregistered(name: &str) -> &'static Self {
        static KNOWN: Lazy<ShortLock<FxHashMap<String, &'static OpInfo>>> = Lazy::new(ShortLock::default);
        KNOWN.lock().entry(name.to_owned()).or_insert_with(|| {
            Box::leak(Box::new(Self {
                name: name.to_owned().leak(),
                doc: "",
                traits: Traits::UNREGISTERED | Traits::REPEATS | Traits::SEALED,
                operands: &VALUES,
                index_lists: &[],
                attributes: &PROPERTIES,
                regions: &REGIONS,
                results: &VALUES,
                syntax: None,
                hooks: Hooks::of::<Unregistered>(),
            }))
        })
    }
}
