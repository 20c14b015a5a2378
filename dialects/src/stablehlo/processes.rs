//! Ops that involve several processes, and the tokens that order them. Terrace runs them as the only process.

use terrace_core::op::Constraint;
use terrace_core::op::constraint::TENSOR;
use terrace_core::{Behavior, Element, Tensor, Type, ops};

use super::rank_zero;

const TOKEN: Constraint = Constraint::new("a token", is_token);
const ID: Constraint = Constraint::new("a tensor<ui32>", |ty| ty == rank_zero(Element::U32));

/// Whether a type is `!stablehlo.token`, which holds no data.
pub fn is_token(ty: Type) -> bool {
    ty.try_element().is_none() && ty == Type::opaque("!stablehlo.token")
}

ops! {
    /// A token.
    CreateToken("stablehlo.create_token") {
        results { result: one(TOKEN) }
        traits { PURE }
        syntax "$attrs : $type(result)"
    }

    /// A token that follows others.
    AfterAll("stablehlo.after_all") {
        operands { inputs: many(TOKEN) }
        results { result: one(TOKEN) }
        traits { PURE }
        syntax "$($inputs)?$attrs :"
    }

    /// The number of this replica, which is 0.
    ReplicaId("stablehlo.replica_id") {
        results { result: one(ID) }
        traits { PURE }
        syntax "$attrs : $type(result)"
    }

    /// The number of this partition, which is 0.
    PartitionId("stablehlo.partition_id") {
        results { result: one(ID) }
        traits { PURE }
        syntax "$attrs : $type(result)"
    }

    /// Joins the operands of a group of processes.
    AllGather("stablehlo.all_gather") {
        operands { operands: many(TENSOR) }
        attributes { replica_groups: Tensor }
        results { results: many(TENSOR) }
    }

    /// Combines the operands of a group of processes.
    AllReduce("stablehlo.all_reduce") {
        operands { operands: many(TENSOR) }
        attributes { replica_groups: Tensor }
        regions { computation: one }
        results { results: many(TENSOR) }
    }

    /// Combines the operands of a group of processes, and gives each a part.
    ReduceScatter("stablehlo.reduce_scatter") {
        operands { operand: one(TENSOR) }
        attributes { replica_groups: Tensor }
        regions { computation: one }
        results { result: one(TENSOR) }
    }

    /// Exchanges parts of the operands within a group of processes.
    AllToAll("stablehlo.all_to_all") {
        operands { operands: many(TENSOR) }
        attributes { replica_groups: Tensor, split_count: i64 }
        results { results: many(TENSOR) }
    }

    /// The operands of the first process of a group.
    CollectiveBroadcast("stablehlo.collective_broadcast") {
        operands { operands: many(TENSOR) }
        attributes { replica_groups: Tensor }
        results { results: many(TENSOR) }
    }

    /// The operand of the process that sends to this one, or zeros if none does.
    CollectivePermute("stablehlo.collective_permute") {
        operands { operand: one(TENSOR) }
        attributes { source_target_pairs: Tensor }
        results { result: one(TENSOR) }
    }
}

impl Behavior for AfterAll {
    super::syntax::common_type_syntax!();
}

impl Behavior for CreateToken {}
impl Behavior for ReplicaId {}
impl Behavior for PartitionId {}
impl Behavior for AllGather {}
impl Behavior for AllReduce {}
impl Behavior for ReduceScatter {}
impl Behavior for AllToAll {}
impl Behavior for CollectiveBroadcast {}
impl Behavior for CollectivePermute {}
