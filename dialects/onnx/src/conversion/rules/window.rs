//! The attributes that convolutions and pools share.

use super::prelude::*;

/// How a window slides over the spatial dimensions of an image.
pub(super) struct Window {
    kind: Kind,
    pub(super) kernel: Vec<i64>,
    pub(super) strides: Vec<i64>,
    pub(super) dilations: Vec<i64>,
    pub(super) auto_pad: &'static str,
    /// The attribute `pads`: the amounts before each dimension, and those after.
    pub(super) pads: [Vec<i64>; 2],
}

/// Where the windows lie on one image.
#[derive(Default)]
pub(super) struct Placement {
    pub(super) low: Vec<Affine>,
    pub(super) high: Vec<Affine>,
    /// How many windows there are along each dimension.
    pub(super) counts: Vec<Affine>,
}

/// An attribute with `count` numbers, none below `least`, which is also their default.
pub(super) fn numbers(n: &Node, name: &str, count: usize, least: i64) -> Result<Vec<i64>> {
    let numbers = n.ints(name)?.filter(|numbers| !numbers.is_empty()).unwrap_or(vec![least; count]);
    ensure!(numbers.len() == count, "the attribute `{name}` must have {count} numbers");
    ensure!(numbers.iter().all(|number| (least..1 << 30).contains(number)), "the attribute `{name}` is out of range");
    Ok(numbers)
}

/// ONNX Runtime places the windows of the two a little differently.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Convolution,
    /// With `ceil_mode`, the last window may reach beyond the padding, as long as it does not start in it.
    Pool {
        ceil_mode: bool,
    },
}

impl Window {
    pub(super) fn new(n: &Node, kernel: Vec<i64>, kind: Kind) -> Result<Self> {
        let rank = kernel.len();
        ensure!(kernel.iter().all(|size| (1..1 << 30).contains(size)), "the size of the kernel is out of range");
        ensure!(
            n.ints("kernel_shape")?.is_none_or(|given| given == kernel),
            "`kernel_shape` is not that of the kernel"
        );
        let (auto_pad, mut low) =
            (n.choice("auto_pad", "NOTSET VALID SAME_UPPER SAME_LOWER")?, numbers(n, "pads", 2 * rank, 0)?);
        if auto_pad != "NOTSET" {
            let is_ignored = kind != Kind::Convolution || low.iter().all(|&amount| amount == 0);
            ensure!(is_ignored, "it has both `pads` and `auto_pad`");
            low.fill(0);
        }
        let (high, strides, dilations) =
            (low.split_off(rank), numbers(n, "strides", rank, 1)?, numbers(n, "dilations", rank, 1)?);
        Ok(Self { kind, kernel, strides, dilations, auto_pad, pads: [low, high] })
    }

    pub(super) fn of_pool(n: &Node) -> Result<Self> {
        let Some(kernel) = n.ints("kernel_shape")? else { bail!("it needs the attribute `kernel_shape`") };
        Self::new(n, kernel, Kind::Pool { ceil_mode: n.is_one("ceil_mode", false)? })
    }

    /// How many elements a window spans.
    pub(super) fn extent(&self, d: usize) -> i64 {
        (self.kernel[d] - 1) * self.dilations[d] + 1
    }

    pub(super) fn pads_to_same(&self) -> bool {
        self.auto_pad.starts_with("SAME")
    }

    /// Splits an amount of padding in two, as `auto_pad` says.
    pub(super) fn halves(&self, b: &mut Builder, total: Affine) -> [Affine; 2] {
        let half = sizes::div(b, &total, &2.into());
        if self.auto_pad == "SAME_UPPER" { [half.clone(), total - half] } else { [total - &half, half] }
    }

    pub(super) fn place(&self, b: &mut Builder, space: &[Affine]) -> Result<Placement> {
        ensure!(space.len() == self.kernel.len(), "the image must have {} spatial dimensions", self.kernel.len());
        let mut placement = Placement::default();
        for (d, size) in space.iter().enumerate() {
            let ([low, high], count) = if self.pads_to_same() {
                let count = sizes::div_up(b, size, self.strides[d]);
                (self.padding_for(b, d, size, &count), count)
            } else {
                (self.pads.each_ref().map(|edge| edge[d].into()), self.count(b, d, size))
            };
            placement.low.push(low);
            placement.high.push(high);
            placement.counts.push(count);
        }
        Ok(placement)
    }

    /// The padding with which there are `count` windows. It is negative if they are too far apart to cover the image.
    fn padding_for(&self, b: &mut Builder, d: usize, size: &Affine, count: &Affine) -> [Affine; 2] {
        let total = (count.clone() - 1) * self.strides[d] + self.extent(d) - size;
        let added = sizes::max(b, &total, &0.into());
        let [low, high] = self.halves(b, added);
        let rounding = i64::from(self.auto_pad == "SAME_LOWER") + i64::from(self.kind == Kind::Convolution);
        let most_uncovered = self.strides[d] - self.extent(d);
        if most_uncovered - rounding < 2 {
            return [low, high];
        }
        let uncovered = sizes::max(b, &(total * -1 - rounding), &0.into());
        [low - sizes::div(b, &uncovered, &2.into()), high]
    }

    /// How many windows there are under the attribute `pads`.
    fn count(&self, b: &mut Builder, d: usize, size: &Affine) -> Affine {
        let stride = self.strides[d];
        let slack = size.clone() + self.pads[0][d] + self.pads[1][d] - self.extent(d);
        if self.kind == (Kind::Pool { ceil_mode: true }) {
            let reach = sizes::min(b, &(slack + stride), &(size.clone() + self.pads[0][d]));
            sizes::div_up(b, &reach, stride)
        } else if self.may_exceed_image(d) {
            // This rounds toward zero, so an image that is a little smaller than the window still has one.
            sizes::div(b, &slack, &stride.into()) + 1
        } else {
            sizes::div(b, &(slack + stride), &stride.into())
        }
    }

    fn may_exceed_image(&self, d: usize) -> bool {
        let least_padded = 1 + self.pads[0][d] + self.pads[1][d];
        self.kind != Kind::Convolution && self.strides[d] > 1 && self.extent(d) > least_padded
    }

    /// How far the last window may reach beyond the padding.
    pub(super) fn overhang(&self, b: &mut Builder, d: usize, size: &Affine, placement: &Placement) -> Affine {
        let padded = size.clone() + &placement.low[d] + &placement.high[d];
        let reach = (placement.counts[d].clone() - 1) * self.strides[d] + self.extent(d);
        match (reach - &padded).as_constant() {
            Some(beyond) => beyond.max(0).into(),
            None if self.pads_to_same() => 0.into(),
            None if self.kind == (Kind::Pool { ceil_mode: true }) => (self.strides[d] - 1).into(),
            None if self.may_exceed_image(d) => sizes::max(b, &(padded * -1 + self.extent(d)), &0.into()),
            None => 0.into(),
        }
    }
}
