//! The table of the operators that are supported, and the checks that need nothing but that.

use std::collections::BTreeMap;

use terrace_core::{Attribute, Body, Builder, Diagnostic, Op, Refusals, Result, Value, bail, ensure};
use terrace_fork::Lazy;

use super::node::{Item, Node};
use super::rules;
use crate::ops;

/// A later opset may give any operator another meaning.
const NEWEST_OPSET: i64 = 29;

/// The operators that take complex numbers. ONNX has no arithmetic on them, so these only move them.
const FOR_COMPLEX: &str = "CenterCropPad Compress Concat ConcatFromSequence DepthToSpace Expand Flatten Gather \
    GatherElements GatherND Identity If Loop Optional OptionalGetElement OptionalHasElement Pad Reshape ReverseSequence \
    Scan Scatter ScatterElements ScatterND SequenceAt SequenceConstruct SequenceErase SequenceInsert SequenceLength \
    SequenceMap Shape Size Slice SpaceToDepth Split SplitToSequence Squeeze TensorScatter Tile Transpose Trilu \
    Unsqueeze Where";

/// An operator, with the rule that builds its outputs.
pub(super) struct Operator {
    /// `Type-N(inputs) attributes`. The rule is right from opset `N` on, and understands these attributes.
    ///
    /// An input may end in `?` if it is optional, or in `*` if it stands for any number. It may start with `!` if the
    /// rule wants its value, with `#` if its length decides a rank, or with `~` if its elements are never read.
    pub(super) signature: &'static str,
    /// Whether `f16` and `bf16` are computed in `f32`, and rounded once.
    pub(super) widens: bool,
    pub(super) rule: fn(&Node, &mut Builder) -> Result<Vec<Item>>,
}

/// Declares `OPERATORS`. Each rule returns [`Outputs`].
macro_rules! operators {
    ($($signature:literal $(in $wide:ident)? => $rule:expr,)*) => {
        pub(super) static OPERATORS: &[crate::conversion::operator::Operator] = &[$(crate::conversion::operator::Operator {
            signature: $signature,
            widens: !stringify!($($wide)?).is_empty(),
            rule: |n, b| {
                let rule: fn(&crate::conversion::node::Node, &mut terrace_core::Builder) -> terrace_core::Result<_> = $rule;
                rule(n, b).map(crate::conversion::operator::Outputs::into_items)
            },
        }),*];
    };
}

pub(super) use operators;

/// What a rule may return.
pub(super) trait Outputs {
    fn into_items(self) -> Vec<Item>;
}

impl Outputs for Value {
    fn into_items(self) -> Vec<Item> {
        vec![Item::Tensor(self)]
    }
}

impl Outputs for Item {
    fn into_items(self) -> Vec<Item> {
        vec![self]
    }
}

impl<T: Outputs> Outputs for Vec<T> {
    fn into_items(self) -> Vec<Item> {
        self.into_iter().flat_map(T::into_items).collect()
    }
}

static BY_NAME: Lazy<BTreeMap<&str, &Operator>> =
    Lazy::new(|| rules::ALL.iter().copied().flatten().map(|operator| (operator.parts()[0], operator)).collect());

/// The ONNX operators that `convert-onnx-to-graph` supports, in order of name.
pub fn operator_names() -> impl Iterator<Item = &'static str> {
    BY_NAME.keys().copied()
}

/// The nodes that are refused whatever their inputs are.
pub(super) fn unsupported(body: &Body) -> Refusals {
    let mut refusals = Refusals::default();
    for node in body.find::<ops::Node>() {
        if let Err(error) = Operator::of(body, node) {
            refuse(&mut refusals, body, node.op(), &error);
        }
    }
    refusals
}

pub(super) fn refuse(refusals: &mut Refusals, body: &Body, op: Op, error: &Diagnostic) {
    let name = body.cast::<ops::Node>(op).map_or(body.name(op).into(), |node| node.op_type(body));
    refusals.add(&name, body.location(op), format!("cannot convert `{name}`: {}", error.message()));
}

impl Operator {
    /// The operator of a node, if its opset, inputs and attributes are those that the rule knows.
    pub(super) fn of(body: &Body, node: ops::Node) -> Result<&'static Self> {
        let Some(&operator) = BY_NAME.get(&*node.op_type(body)) else { bail!("it is not supported") };
        let [_, oldest, _, attributes] = operator.parts();
        let (opset, oldest) = (node.opset(body), oldest.parse().expect("a signature has a version"));
        ensure!(
            (oldest..=NEWEST_OPSET).contains(&opset),
            "it is read from opset {oldest} to {NEWEST_OPSET}, not {opset}"
        );

        let (settings, graphs) = (node.settings(body), node.graph_names(body).0);
        for name in settings.iter().map(|(name, _)| name).chain(graphs.iter().map(|name| &**name)) {
            ensure!(
                attributes.split_whitespace().any(|known| known == name),
                "the attribute `{name}` is not supported"
            );
            if let Some(Attribute::Dictionary(entries)) = settings.get(name)
                && let Some(reason) = entries.get(ops::UNSUPPORTED).and_then(Attribute::as_str)
            {
                bail!("{reason}");
            }
        }
        let count = node.inputs(body).len();
        ensure!(count == 0 || operator.input(count - 1).is_some(), "it cannot take {count} inputs");
        Ok(operator)
    }

    /// Refuses complex inputs, unless the operator takes them.
    pub(super) fn check_complex(&self, body: &Body, inputs: &[Item]) -> Result<()> {
        let mut types = inputs.iter().filter_map(|input| input.tensor().ok()).map(|tensor| body.ty(tensor));
        if let Some(ty) = types.find(|ty| ty.is_complex()) {
            let is_allowed = FOR_COMPLEX.split_whitespace().any(|name| name == self.parts()[0]);
            ensure!(is_allowed, "it is not defined on {}", ty.element());
        }
        Ok(())
    }

    fn parts(&self) -> [&'static str; 4] {
        let mut parts = self.signature.splitn(4, ['-', '(', ')']);
        std::array::from_fn(|_| parts.next().unwrap_or_default())
    }

    /// An input as the signature has it, with its marks.
    pub(super) fn input(&self, position: usize) -> Option<&'static str> {
        let inputs = || self.parts()[2].split_terminator(", ");
        inputs().nth(position).or_else(|| inputs().last().filter(|last| last.ends_with('*')))
    }

    pub(super) fn input_name(&self, position: usize) -> &'static str {
        self.input(position).unwrap_or_default().trim_matches(['?', '*', '!', '#', '~'])
    }
}
