//! The rules for elementwise ops.

use terrace_core::{Affine, Builder, Element, Op, Result, Scalar, Type, Value, ensure};
use terrace_dialects::build::bits::sign_flip;
use terrace_dialects::build::complex::{Complex, Parts, conjugate, functions};
use terrace_dialects::build::elementary::high_half;
use terrace_dialects::build::formula::formula;
use terrace_dialects::build::ordering::total_order_key;
use terrace_dialects::build::reductions::for_element;
use terrace_dialects::build::tensors::{cast, iota, make, reshape, spread, unify};
use terrace_dialects::graph::{self, Function, Predicate};
use terrace_dialects::{pairs, shape};

use super::convert::rules;
use crate::ops::{self as hlo, ComparisonDirection, ComparisonType, chlo};

/// As `rules!`, after a table of the ops that are one function of `graph`.
macro_rules! counterparts_and_rules {
    ({ $($op:ty => $function:ident,)* } $($others:tt)*) => {
        rules!($($op => |op, b| counterpart(op.op(), b, Function::$function),)* $($others)*);
    };
}

counterparts_and_rules! {
    {
        hlo::Add => Add, hlo::Subtract => Sub, hlo::Multiply => Mul, hlo::Divide => Div, hlo::Remainder => Rem,
        hlo::Power => Pow, hlo::Minimum => Min, hlo::Maximum => Max, hlo::Negate => Neg, hlo::Abs => Abs,
        hlo::Sign => Sign, hlo::And => And, hlo::Or => Or, hlo::Xor => Xor, hlo::Not => Not,
        hlo::ShiftLeft => ShiftLeft, hlo::ShiftRightLogical => ShiftRightLogical,
        hlo::ShiftRightArithmetic => ShiftRightArithmetic, hlo::Popcnt => Popcount,
        hlo::CountLeadingZeros => LeadingZeros, hlo::Floor => Floor, hlo::Ceil => Ceil, hlo::RoundNearestAfz => Round,
        hlo::RoundNearestEven => RoundEven, hlo::Sqrt => Sqrt, hlo::Rsqrt => Rsqrt, hlo::Cbrt => Cbrt,
        hlo::Exponential => Exp, hlo::ExponentialMinusOne => Expm1, hlo::Log => Log, hlo::LogPlusOne => Log1p,
        hlo::Tanh => Tanh, hlo::Logistic => Logistic, hlo::Sine => Sin, hlo::Cosine => Cos, hlo::Tan => Tan,
        hlo::Atan2 => Atan2, hlo::Fma => Fma, chlo::Tan => Tan, chlo::Erf => Erf, chlo::Erfc => Erfc,
        hlo::Complex => Complex,
    }
    chlo::Square => square,
    chlo::Conj => |op, b| Ok(conjugate(b, op.operand(b))),
    chlo::IsInf => |op, b| Ok(formula(b, [op.operand(b)], |[x]| x.abs().eq(f64::INFINITY))),
    chlo::IsPosInf => |op, b| Ok(formula(b, [op.operand(b)], |[x]| x.eq(f64::INFINITY))),
    chlo::IsNegInf => |op, b| Ok(formula(b, [op.operand(b)], |[x]| x.eq(f64::NEG_INFINITY))),
    chlo::MulHi => |op, b| {
        let factors = unify(b, &[op.lhs(b), op.rhs(b)])?;
        Ok(formula(b, [factors[0], factors[1]], |[x, y]| high_half(x, y)))
    },
    hlo::Real => |op, b| Ok(Parts::split(b, op.operand(b)).real),
    hlo::Imag => |op, b| Ok(Parts::split(b, op.operand(b)).imag_or_zero(b)),
    hlo::IsFinite => |op, b| Ok(formula(b, [op.operand(b)], |[x]| x.finite())),
    hlo::Convert => convert,
    hlo::Compare => compare,
    hlo::Select => select,
    hlo::Clamp => clamp,
    hlo::BitcastConvert => bitcast_convert,
    hlo::ReducePrecision => reduce_precision,
}

fn counterpart(op: Op, b: &mut Builder, function: Function) -> Result<Value> {
    let operands = b.operands(op).to_vec();
    apply(b, function, &operands)
}

/// Applies a function as StableHLO does, which has arithmetic on `i1`.
fn apply(b: &mut Builder, function: Function, operands: &[Value]) -> Result<Value> {
    let function = for_element(function, b.ty(operands[0]).element())?;
    let operands = unify(b, operands)?;
    make(b, function.state(&operands))
}

fn square(op: chlo::Square, b: &mut Builder) -> Result<Value> {
    let operand = op.operand(b);
    if b.ty(operand).is_complex() {
        return Ok(formula(b, [operand], |[z]| functions::square(Complex::of(z)).join()));
    }
    apply(b, Function::Mul, &[operand; 2])
}

fn compare(op: hlo::Compare, b: &mut Builder) -> Result<Value> {
    let predicate = match op.comparison_direction(b) {
        ComparisonDirection::Eq => Predicate::Eq,
        ComparisonDirection::Lt => Predicate::Lt,
        ComparisonDirection::Le => Predicate::Le,
        ComparisonDirection::Gt => Predicate::Gt,
        ComparisonDirection::Ge => Predicate::Ge,
        ComparisonDirection::Ne => Predicate::Ne,
    };
    let mut operands = [op.lhs(b), op.rhs(b)];
    if op.compare_type(b) == Some(ComparisonType::TotalOrder) {
        operands = operands.map(|operand| formula(b, [operand], |[x]| total_order_key(x)));
    }
    apply(b, Function::Compare(predicate), &operands)
}

fn select(op: hlo::Select, b: &mut Builder) -> Result<Value> {
    let (on_true, on_false) = (op.on_true(b), op.on_false(b));
    let condition = spread(b, op.pred(b), on_true);
    apply(b, Function::Select, &[condition, on_true, on_false])
}

fn clamp(op: hlo::Clamp, b: &mut Builder) -> Result<Value> {
    let operand = op.operand(b);
    let [low, high] = [op.min(b), op.max(b)].map(|bound| spread(b, bound, operand));
    let raised = apply(b, Function::Max, &[operand, low])?;
    apply(b, Function::Min, &[raised, high])
}

/// Unlike `graph.convert`, it drops an imaginary part even on the way to a boolean.
fn convert(op: hlo::Convert, b: &mut Builder) -> Result<Value> {
    let (operand, to) = (op.operand(b), b.ty(op.result(b)).element());
    let kept = if to == Element::I1 { Parts::split(b, operand).real } else { operand };
    Ok(graph::convert(b, kept, to))
}

fn bitcast_convert(op: hlo::BitcastConvert, b: &mut Builder) -> Result<Value> {
    bitcast(b, op.operand(b), b.ty(op.result(b)).element())
}

fn bitcast(b: &mut Builder, operand: Value, to: Element) -> Result<Value> {
    let from = b.ty(operand).element();
    if from != to && (from.is_complex() || to.is_complex()) {
        return bitcast_complex(b, operand, to);
    }
    if let Some([float, sign]) = sign_flip(b, operand).filter(|&[float, _]| b.ty(float).element() == to) {
        return Ok(formula(b, [float, sign], |[x, sign]| (-x).unless(sign.eq(0), x)));
    }
    if from.bits() == to.bits() {
        return Ok(graph::bitcast(b, operand, to));
    }
    let bits = graph::bitcast(b, operand, from.to_unsigned());
    let resized = if from.bits() > to.bits() { split_bits } else { join_bits }(b, bits, to.to_unsigned())?;
    Ok(graph::bitcast(b, resized, to))
}

/// Goes through the parts of the complex side, laid side by side.
fn bitcast_complex(b: &mut Builder, operand: Value, to: Element) -> Result<Value> {
    let (ty, mut sizes) = (b.ty(operand), shape::sizes(b, operand));
    let from = ty.element();
    if from.bits() < to.bits() {
        ensure!(sizes.pop().is_some(), "{ty} has no dimension to join");
    }
    let parts = Parts::split(b, operand);
    let narrow = if from.is_complex() { pairs::pack(b, parts)? } else { operand };

    // Each of the wider elements now becomes one row of the result's parts.
    let [from_bits, to_bits] = [from, to].map(|element| i64::from(element.part().bits()));
    let row = [i64::from(from.bits().max(to.bits())) / to_bits].map(Affine::from);
    let pieces = Vec::from_iter((from_bits < to_bits).then(|| Affine::from(to_bits / from_bits)));
    let grouped =
        if from_bits <= to_bits { reshape(b, narrow, &[&sizes[..], &row, &pieces].concat())? } else { narrow };
    let cast = bitcast(b, grouped, to.part())?;

    sizes.extend((from.bits() > to.bits()).then(|| i64::from(from.bits() / to.bits()).into()));
    if !to.is_complex() {
        return reshape(b, cast, &sizes);
    }
    let declared = Type::tensor(sizes.iter().map(Affine::dim), to);
    sizes.push(2.into());
    let cast = reshape(b, cast, &sizes)?;
    Ok(pairs::unpack(b, cast, declared)?.join(b))
}

/// For each piece along the last of `sizes`, the position of its lowest bit in the whole.
fn bit_offsets(b: &mut Builder, sizes: &[Affine], piece: Element, whole: Element) -> Result<Value> {
    let positions = iota(b, sizes, sizes.len() - 1, whole)?;
    Ok(formula(b, [positions], |[position]| position * i64::from(piece.bits())))
}

/// Cuts each unsigned integer into narrower ones, along a new last dimension.
fn split_bits(b: &mut Builder, wholes: Value, piece: Element) -> Result<Value> {
    let (ty, mut sizes) = (b.ty(wholes), shape::sizes(b, wholes));
    sizes.push(i64::from(ty.element().bits() / piece.bits()).into());
    let repeated = make(b, graph::Broadcast::state(wholes, &sizes, Vec::from_iter(0..ty.rank())))?;
    let offsets = bit_offsets(b, &sizes, piece, ty.element())?;
    let mask = Scalar::highest(piece).to_i64();
    Ok(formula(b, [repeated, offsets], |[whole, offset]| ((whole >> offset) & mask).convert(piece)))
}

/// Undoes [`split_bits`].
fn join_bits(b: &mut Builder, pieces: Value, whole: Element) -> Result<Value> {
    let ty = b.ty(pieces);
    ensure!(ty.rank() > 0, "{ty} has no dimension to join");
    let (last, count) = (ty.rank() - 1, i64::from(whole.bits() / ty.element().bits()));
    let pieces = cast(b, pieces, &[&ty.shape()[..last], &[count.into()]].concat())?;
    let sizes = shape::sizes(b, pieces);
    let offsets = bit_offsets(b, &sizes, ty.element(), whole)?;
    let placed = formula(b, [pieces, offsets], |[piece, offset]| piece.convert(whole) << offset);
    let zero = b.constant(Scalar::int(whole, 0));
    Ok(graph::Reduce::with(b, Function::Or, placed, zero, vec![last]))
}

fn reduce_precision(op: hlo::ReducePrecision, b: &mut Builder) -> Result<Value> {
    let (operand, element) = (op.operand(b), b.ty(op.operand(b)).element());
    let infinity = Scalar::highest(element).bits() as i64;
    let (own_exponent, own_mantissa) = (i64::from(infinity.count_ones()), i64::from(infinity.trailing_zeros()));
    let (exponent, mantissa) = (op.exponent_bits(b) as i64, op.mantissa_bits(b) as i64);
    if exponent >= own_exponent && mantissa >= own_mantissa {
        return Ok(operand);
    }
    Ok(formula(b, [operand], |[x]| {
        let mut bits = x.abs().bitcast(element.to_unsigned());
        if mantissa < own_mantissa {
            // Adding just under half of the last place that stays, and that place's bit, rounds ties to even.
            let dropped = own_mantissa - mantissa;
            bits = (bits + ((bits >> dropped) & 1) + ((1_i64 << (dropped - 1)) - 1)) & (-1_i64 << dropped);
        }
        if exponent < own_exponent {
            let bias = |width: i64| (1_i64 << (width - 1)) - 1;
            let biased = bits >> own_mantissa;
            bits = bits.unless(biased.gt(bias(own_exponent) + bias(exponent)), infinity);
            bits = bits.unless(biased.le(bias(own_exponent) - bias(exponent)), 0);
        }
        let rounded = bits.bitcast(element).copy_sign(x);
        // XLA keeps NaN even in a format without a mantissa, where the specification has infinity.
        rounded.unless(x.nan(), x)
    }))
}
