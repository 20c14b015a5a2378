//! The rules for ops that involve other processes or devices, of which there are none.

use terrace_core::{Attribute, Body, Builder, Element, Module, Op, Result, Scalar, Tensor, Value, ensure};
use terrace_dialects::graph::filled_like;

use super::convert::rules;
use super::reduction::promote;
use crate::ops::{self as hlo, sdy};

pub(super) const ALONE: &str = "it involves other processes";

rules! {
    hlo::ReplicaId => |_, b| first_process(b),
    hlo::PartitionId => |_, b| first_process(b),
    hlo::AllGather => |op, b| among(op.op(), b, op.replica_groups(b)),
    hlo::AllReduce => |op, b| among(op.op(), b, op.replica_groups(b)),
    hlo::CollectiveReduce => |op, b| among(op.op(), b, op.replica_groups(b)),
    hlo::CrossReplicaSum => |op, b| among(op.op(), b, op.replica_groups(b)),
    hlo::ReduceScatter => |op, b| among(op.op(), b, op.replica_groups(b)),
    hlo::AllToAll => |op, b| {
        ensure!(op.split_count(b) == 1, "{ALONE}");
        among(op.op(), b, op.replica_groups(b))
    },
    hlo::CollectiveBroadcast => |op, b| among(op.op(), b, op.replica_groups(b)),
    hlo::CollectivePermute => collective_permute,
    sdy::ShardingConstraint => |op, b| Ok(op.input(b)),
    sdy::Reshard => |op, b| Ok(op.input(b)),
    sdy::ShardingGroup => |_, _| Ok(Vec::new()),
}

/// Whether a module is meant for several processes. Its other ops then still mean the same.
pub(super) fn is_distributed(module: &Module) -> bool {
    let count = |name| module.attributes().get(name).and_then(Attribute::as_int);
    count("mhlo.num_replicas") > Some(1) || count("mhlo.num_partitions") > Some(1)
}

/// Whether an op's meaning depends on the number of processes.
pub(super) fn is_collective(body: &Body, op: Op) -> bool {
    let is_id = body.is::<hlo::ReplicaId>(op) || body.is::<hlo::PartitionId>(op);
    is_id || body.is::<hlo::CollectivePermute>(op) || body.attribute(op, "replica_groups").is_some()
}

fn first_process(b: &mut Builder) -> Result<Value> {
    Ok(b.constant(Tensor::splat(Scalar::int(Element::U32, 0), &[])?))
}

/// In a group of one, each op gives its operands. Without any group, all the processes are one.
fn among(op: Op, b: &mut Builder, groups: Tensor) -> Result<Vec<Value>> {
    ensure!(groups.count() <= 1 && groups.iter().all(|process| process.bits() == 0), "{ALONE}");
    let mut operands = b.operands(op).to_vec();
    if b.attribute(op, "has_dynamic_root").is_some_and(|flag| flag.as_int() != Some(0)) {
        // The last operand names the root, and only one process can be that.
        operands.pop();
    }
    ensure!(operands.len() == b.results(op).len(), "there must be a result for each operand");
    let results = b.types(b.results(op));
    operands.into_iter().zip(results).map(|(operand, result)| promote(b, operand, result.element())).collect()
}

fn collective_permute(op: hlo::CollectivePermute, b: &mut Builder) -> Result<Value> {
    let (pairs, operand) = (op.source_target_pairs(b), op.operand(b));
    ensure!(pairs.count() <= 2 && pairs.iter().all(|process| process.bits() == 0), "{ALONE}");
    Ok(if pairs.count() == 0 { filled_like(b, operand, Scalar::int(b.ty(operand).element(), 0)) } else { operand })
}
