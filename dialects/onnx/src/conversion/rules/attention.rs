//! Attention, and rotary embeddings. Inside, a tensor of heads is (batch, head, position, feature).

use super::normalization::exponentials;
use super::prelude::*;
use super::values::diagonals;

operators! {
    "Attention-23(Q, K, V, attn_mask?, past_key?, past_value?, nonpad_kv_seqlen?) is_causal kv_num_heads \
        left_window_size q_num_heads qk_matmul_output_mode right_window_size scale softcap \
        softmax_precision" => attention,
    "LinearAttention-27(query, key, value, past_state?, decay?, beta?) chunk_size kv_num_heads q_num_heads scale \
        update_rule v_num_heads" => linear_attention,
    "RotaryEmbedding-23(X, cos_cache, sin_cache, position_ids?) interleaved num_heads \
        rotary_embedding_dim" in f32 => rotary,
}

/// A tensor of heads, from one that is such already or that packs as many heads as an attribute says.
fn heads(n: &Node, b: &mut Builder, tensor: Value, attribute: &str) -> Result<Value> {
    if b.ty(tensor).rank() == 4 { Ok(tensor) } else { unpack(b, tensor, n.count(attribute)?) }
}

fn unpack(b: &mut Builder, packed: Value, count: i64) -> Result<Value> {
    let apart = split(b, packed, 2, count)?;
    transpose(b, apart, &[0, 2, 1, 3])
}

/// A tensor of heads in the form that `like` has.
fn pack_like(b: &mut Builder, heads: Value, like: Value) -> Result<Value> {
    let heads = convert_like(b, heads, like);
    if b.ty(like).rank() == 4 {
        return Ok(heads);
    }
    let apart = transpose(b, heads, &[0, 2, 1, 3])?;
    merge(b, apart, 2..4)
}

/// Repeats each head, so that there are `count`.
fn share_heads(b: &mut Builder, tensor: Value, count: &Affine) -> Result<Value> {
    let own = shape::size(b, tensor, 1);
    let times = sizes::div(b, count, &own);
    let (repeated, mut sizes) = (repeat(b, tensor, 1, &times)?, shape::sizes(b, tensor));
    sizes[1] = count.clone();
    with_sizes(b, repeated, &sizes)
}

/// Scales queries by a factor, or else by the inverse root of their width.
fn scaled(b: &mut Builder, queries: Value, factor: Option<f64>) -> Result<Value> {
    let [_, _, _, width] = dims(b, queries)?;
    let width = size_tensor(b, &width, b.ty(queries).element());
    map(b, [queries, width], |[x, width]| factor.map_or_else(|| x * (1.0 / width.sqrt()), |factor| x * factor))
}

fn attention(n: &Node, b: &mut Builder) -> Result<Vec<Value>> {
    ensure!(n.has_input(4) == n.has_input(5), "it needs both `past_key` and `past_value`, or neither");
    ensure!(!(n.has_input(4) && n.has_input(6)), "it cannot have both `past_key` and `nonpad_kv_seqlen`");
    let given = n.input(0)?;
    let queries = heads(n, b, given, "q_num_heads")?;
    let (queries, [_, head_count, _, _]) = (widen(b, queries), dims(b, queries)?);
    let mut present = Vec::new();
    for position in [1, 2] {
        let new = heads(n, b, n.input(position)?, "kv_num_heads")?;
        present.push(concatenate(b, &Vec::from_iter(n.optional(position + 3)?.into_iter().chain([new])), 2)?);
    }
    let [keys, values] = [0, 1].map(|which| {
        let wide = convert_like(b, present[which], queries);
        share_heads(b, wide, &head_count)
    });

    let queries = scaled(b, queries, n.optional_float("scale")?)?;
    let (products, cap) = (einsum(b, "bhqd,bhkd->bhqk", &[queries, keys?])?, n.float("softcap", 0.0)?);
    let capped = if cap > 0.0 { formula(b, [products], |[x]| (x / cap).tanh() * cap) } else { products };
    let biased = apply_masks(n, b, capped)?;
    let precise = if n.element("softmax_precision")? == Some(Element::F64) {
        graph::convert(b, biased, Element::F64)
    } else {
        biased
    };
    let weights = masked_softmax(b, precise)?;
    let weights = convert_like(b, weights, queries);
    let output = einsum(b, "bhqk,bhkd->bhqd", &[weights, values?])?;

    let stage = usize::try_from(n.int("qk_matmul_output_mode", 0)?).ok();
    let Some(&shown) = [products, capped, biased, weights].get(stage.unwrap_or(usize::MAX)) else {
        bail!("this `qk_matmul_output_mode` is not supported");
    };
    Ok(vec![pack_like(b, output, given)?, present[0], present[1], convert_like(b, shown, given)])
}

/// Adds the mask to the scores, and makes those of the keys that a query may not see negative infinity.
fn apply_masks(n: &Node, b: &mut Builder, mut scores: Value) -> Result<Value> {
    let (sizes, mut hidden) = (dims::<4>(b, scores)?, Vec::new());
    let [batch, _, queries, keys] = &sizes;
    if let Some(mask) = n.optional(3)? {
        let (last, element) = (node::axis(-1, b.ty(mask).rank())?, b.ty(mask).element());
        let length = shape::size(b, mask, last);
        sizes::require(b, &length, Predicate::Le, keys, "the mask is longer than the keys")?;
        let mask = if element == Element::I1 { mask } else { convert_like(b, mask, scores) };
        let mask = resize_axis(b, mask, last, keys, Scalar::lowest(b.ty(mask).element()))?;
        let mask = broadcast::expand(b, mask, &sizes)?;
        if element == Element::I1 {
            hidden.push(graph::apply(b, Function::Not, &[mask]));
        } else {
            scores = broadcast::apply(b, Function::Add, &[scores, mask])?;
            hidden.push(formula(b, [mask], |[mask]| mask.eq(f64::NEG_INFINITY)));
        }
    }
    let earlier = n.optional(4)?.map_or(0.into(), |past| shape::size(b, past, 2));
    let mut offset = size_tensor(b, &earlier, Element::I64);
    if let Some(lengths) = n.optional(6)? {
        let lengths = with_sizes(b, lengths, std::slice::from_ref(batch))?;
        let (lengths, queries, key) =
            (align(b, lengths, 0, 4)?, size_tensor(b, queries, Element::I64), range(b, keys, Element::I64)?);
        offset = broadcast::apply(b, Function::Sub, &[lengths, queries])?;
        hidden.push(map(b, [key, lengths], |[key, length]| key.ge(length))?);
    }
    let ahead = diagonals(b, &[queries.clone(), keys.clone()])?;
    let right = if n.is_one("is_causal", false)? { 0 } else { n.int("right_window_size", -1)? };
    for (reach, sign) in [(n.int("left_window_size", -1)?, -1), (right, 1)].into_iter().filter(|bound| bound.0 >= 0) {
        hidden.push(map(b, [ahead, offset], |[ahead, offset]| ((ahead - offset) * sign).gt(reach))?);
    }
    hidden
        .into_iter()
        .try_fold(scores, |scores, hidden| map(b, [scores, hidden], |[x, hidden]| x.unless(hidden, f64::NEG_INFINITY)))
}

/// A softmax along the keys, which gives zeros for a query that sees none.
fn masked_softmax(b: &mut Builder, scores: Value) -> Result<Value> {
    let greatest = reduce_keeping(b, Function::Max, scores, &[3])?;
    let shift = formula(b, [greatest], |[greatest]| greatest.unless(greatest.eq(f64::NEG_INFINITY), 0.0));
    let shifted = broadcast::apply(b, Function::Sub, &[scores, shift])?;
    let [terms, sum] = exponentials(b, shifted, 3)?;
    let sum = formula(b, [sum], |[sum]| sum.unless(sum.eq(0.0), 1.0));
    broadcast::apply(b, Function::Div, &[terms, sum])
}

fn linear_attention(n: &Node, b: &mut Builder) -> Result<Vec<Value>> {
    let (rule, given) = (n.choice("update_rule", "gated_delta linear gated delta")?, n.input(0)?);
    let (decays, corrects) = (rule.contains("gated"), rule.contains("delta"));
    ensure!([n.has_input(4), n.has_input(5)] == [decays, corrects], "its inputs are not those of the rule `{rule}`");
    let (query_heads, key_heads) = (n.count("q_num_heads")?, n.count("kv_num_heads")?);
    let state_heads = if n.int("v_num_heads", 0)? == 0 { key_heads } else { n.count("v_num_heads")? };
    let output_heads = Affine::from(query_heads.max(state_heads));
    let mut unpacked = |position: usize, count: i64, shared: &Affine| {
        let mut packed = graph::convert(b, n.input(position)?, Element::F32);
        if position == 5 {
            // One rate may serve all the heads.
            let [batch, steps, _] = dims(b, packed)?;
            packed = broadcast::expand(b, packed, &[batch, steps, count.into()])?;
        }
        let heads = unpack(b, packed, count)?;
        share_heads(b, heads, shared)
    };
    let mut inputs = vec![unpacked(0, query_heads, &output_heads)?, unpacked(1, key_heads, &state_heads.into())?];
    for position in [2, 4, 5].into_iter().filter(|&position| position == 2 || n.has_input(position)) {
        inputs.push(unpacked(position, state_heads, &state_heads.into())?);
    }
    inputs[0] = scaled(b, inputs[0], Some(n.float("scale", 0.0)?).filter(|&scale| scale != 0.0))?;

    let ([batch, _, steps, key_width], [_, _, _, value_width]) = (dims(b, inputs[1])?, dims(b, inputs[2])?);
    let state_sizes = [batch, state_heads.into(), key_width, value_width];
    let past = n.optional(3)?.map_or_else(|| zeros(b, b.ty(given).element(), &state_sizes), Ok)?;
    let initial = with_sizes(b, past, &state_sizes).map(|past| graph::convert(b, past, Element::F32))?;
    let sequences =
        inputs.into_iter().map(|input| Ok((move_axis(b, input, 2, 0)?, false))).collect::<Result<Vec<_>>>()?;
    let results = loops::scan(b, &steps, &sequences, &[initial], |b, _, rows, states| {
        let (query, key, mut value, mut state) = (rows[0], rows[1], rows[2], states[0]);
        if decays {
            let decay = unsqueeze(b, rows[3], 3)?;
            state = map(b, [state, decay], |[state, decay]| state * decay.exp())?;
        }
        if corrects {
            let recalled = einsum(b, "bhkv,bhk->bhv", &[state, key])?;
            value =
                map(b, [value, recalled, rows[rows.len() - 1]], |[value, recalled, rate]| (value - recalled) * rate)?;
        }
        let written = einsum(b, "bhk,bhv->bhkv", &[key, value])?;
        let state = broadcast::apply(b, Function::Add, &[state, written])?;
        let shared = share_heads(b, state, &output_heads)?;
        let output = einsum(b, "bhk,bhkv->bhv", &[query, shared])?;
        // These sizes hold even if there is no step.
        let [batch, _, _, value_width] = state_sizes.clone();
        let output = with_sizes(b, output, &[batch, output_heads.clone(), value_width])?;
        let state = with_sizes(b, state, &state_sizes)?;
        Ok(Step { states: vec![state], rows: vec![(output, false), (state, false)], stop: None })
    })?;
    let (output, states) = (move_axis(b, results[1], 0, 2)?, move_axis(b, results[2], 0, 1)?);
    Ok(vec![pack_like(b, output, given)?, convert_like(b, results[0], past), convert_like(b, states, past)])
}

fn rotary(n: &Node, b: &mut Builder) -> Result<Value> {
    let x = heads(n, b, n.input(0)?, "num_heads")?;
    let [batch, _, length, width] = dims(b, x)?;
    let turned =
        Some(n.int("rotary_embedding_dim", 0)?).filter(|&turned| turned != 0).map_or(width.clone(), Affine::from);
    let (half, is_interleaved) = (sizes::div(b, &turned, &2.into()), n.is_one("interleaved", false)?);
    let [cos, sin] = [1, 2].map(|position| {
        let mut table = n.input(position)?;
        if let Some(positions) = n.optional(3)? {
            let [rows, _] = dims(b, table)?;
            let positions = checked(b, positions, &rows)?;
            table = take(b, table, positions, 0)?;
        }
        let table = broadcast::expand(b, table, &[batch.clone(), length.clone(), half.clone()])?;
        unsqueeze(b, table, 1)
    });
    let (stride, distance) = if is_interleaved { (2, 1.into()) } else { (1, half.clone()) };
    let [real, imaginary] = [0.into(), distance].map(|start| strided(b, x, 3, [start, half.clone()], stride));
    let operands = [real?, imaginary?, cos?, sin?];
    let parts = [
        map(b, operands, |[x, y, cos, sin]| cos * x - sin * y)?,
        map(b, operands, |[x, y, cos, sin]| sin * x + cos * y)?,
    ];
    let rotated = stack(b, &parts, if is_interleaved { 4 } else { 3 })?;
    let parts = [regroup(b, rotated, 3..5, std::slice::from_ref(&turned))?, narrow(b, x, 3, &turned, width - &turned)?];
    let output = concatenate(b, &parts, 3)?;
    pack_like(b, output, n.input(0)?)
}
