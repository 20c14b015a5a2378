//! Ops that involve several processes, and the tokens that order them. Terrace runs them as the only process.

use terrace_core::op::Constraint;
use terrace_core::op::constraint::TENSOR;
use terrace_core::text::Parser;
use terrace_core::{Behavior, Body, Element, Result, Tensor, Type, TypeKind, ensure, ops};

use super::{Return, rank_zero};

const TOKEN: Constraint = Constraint::new("a token", is_token);
const FUTURE: Constraint = Constraint::new("a future of tensors", |ty| future_contents(ty).is_some());
const ID: Constraint = Constraint::new("a tensor<ui32>", |ty| ty == rank_zero(Element::U32));

/// Whether a type is `!stablehlo.token`, which holds no data.
pub fn is_token(ty: Type) -> bool {
    ty.try_element().is_none() && ty == Type::opaque("!stablehlo.token")
}

/// The tensors that a `!stablehlo.future<...>` will hold.
pub fn future_contents(ty: Type) -> Option<Vec<Type>> {
    if ty.kind() != TypeKind::Opaque {
        return None;
    }
    let text = ty.to_string();
    let list = text.strip_prefix("!stablehlo.future")?;
    let types = Parser::fragment("future", list, |parser| parser.list("<", ">", Parser::ty)).ok()?;
    types.iter().all(|ty| ty.is_tensor()).then_some(types)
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
        syntax "$($inputs)?$attrs : $common_type"
    }

    /// Runs its region on its operands, and gives a future of what that returns.
    AsyncStart("stablehlo.async_start") {
        operands { operands: many(TENSOR) }
        regions { computation: one }
        results { future: one(FUTURE) }
        traits { REGION_EFFECTS }
    }

    /// What a future holds.
    AsyncDone("stablehlo.async_done") {
        operands { future: one(FUTURE) }
        results { results: many(TENSOR) }
        traits { PURE }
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

    /// Combines the operands of a group of processes, for one of them.
    CollectiveReduce("stablehlo.collective_reduce") {
        operands { operands: many(TENSOR) }
        attributes { replica_groups: Tensor }
        regions { computation: one }
        results { results: many(TENSOR) }
    }

    /// Adds the operands of a group of processes.
    CrossReplicaSum("stablehlo.cross-replica-sum") {
        operands { operand: one(TENSOR) }
        attributes { replica_groups: Tensor }
        results { result: one(TENSOR) }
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

impl Behavior for AfterAll {}

impl Behavior for AsyncStart {
    fn verify(self, body: &Body) -> Result<()> {
        let (block, contents) = (self.computation(body), future_contents(body.ty(body.result(self.op()))));
        let contents = contents.unwrap_or_default();
        // The region may use the operands by their own names.
        let passed = if body.arguments(block).is_empty() { Vec::new() } else { body.types(&self.operands(body)) };
        Return::verify_block(body, block, &passed, &contents)?;
        ensure!(body.types(body.yielded(block)) == contents, "the region must return the types of the future");
        Ok(())
    }
}

impl Behavior for AsyncDone {
    fn verify(self, body: &Body) -> Result<()> {
        let future = body.ty(self.future(body));
        ensure!(
            future_contents(future) == Some(body.types(&self.results(body))),
            "the results must be those of {future}"
        );
        Ok(())
    }
}

impl Behavior for CreateToken {}
impl Behavior for ReplicaId {}
impl Behavior for PartitionId {}
impl Behavior for AllGather {}
impl Behavior for AllReduce {}
impl Behavior for CollectiveReduce {}
impl Behavior for CrossReplicaSum {}
impl Behavior for ReduceScatter {}
impl Behavior for AllToAll {}
impl Behavior for CollectiveBroadcast {}
impl Behavior for CollectivePermute {}
