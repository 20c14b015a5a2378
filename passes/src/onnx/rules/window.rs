//! The attributes that convolutions and pools share.

use super::prelude::*;

/// How a window slides over the spatial dimensions of an image.
pub(super) struct Window {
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

impl Window {
    pub(super) fn new(n: &Node, kernel: Vec<i64>) -> Result<Self> {
        let rank = kernel.len();
        ensure!(kernel.iter().all(|size| (1..1 << 30).contains(size)), "the size of the kernel is out of range");
        ensure!(
            n.ints("kernel_shape")?.is_none_or(|given| given == kernel),
            "`kernel_shape` is not that of the kernel"
        );
        let (auto_pad, mut low) =
            (n.choice("auto_pad", "NOTSET VALID SAME_UPPER SAME_LOWER")?, numbers(n, "pads", 2 * rank, 0)?);
        ensure!(auto_pad == "NOTSET" || low.iter().all(|&amount| amount == 0), "it has both `pads` and `auto_pad`");
        let (high, strides, dilations) =
            (low.split_off(rank), numbers(n, "strides", rank, 1)?, numbers(n, "dilations", rank, 1)?);
        Ok(Self { kernel, strides, dilations, auto_pad, pads: [low, high] })
    }

    pub(super) fn of_pool(n: &Node) -> Result<Self> {
        let Some(kernel) = n.ints("kernel_shape")? else { bail!("it needs the attribute `kernel_shape`") };
        Self::new(n, kernel)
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

    /// With `ceil_mode`, the last window may reach beyond the padding, as long as it does not start in it.
    pub(super) fn place(&self, b: &mut Builder, space: &[Affine], ceil_mode: bool) -> Result<Placement> {
        ensure!(space.len() == self.kernel.len(), "the image must have {} spatial dimensions", self.kernel.len());
        let mut placement = Placement::default();
        for (d, size) in space.iter().enumerate() {
            let (stride, extent) = (self.strides[d], self.extent(d));
            let ([low, high], count) = if self.pads_to_same() {
                let count = sizes::div_up(b, size, stride);
                let total = sizes::max(b, &((count.clone() - 1) * stride + extent - size), &0.into());
                (self.halves(b, total), count)
            } else {
                let [low, high] = self.pads.each_ref().map(|edge| Affine::from(edge[d]));
                let room = size.clone() + &low + &high - extent + stride;
                let count = if ceil_mode && self.auto_pad == "NOTSET" {
                    let reach = sizes::min(b, &room, &(size.clone() + &low));
                    sizes::div_up(b, &reach, stride)
                } else {
                    sizes::div(b, &room, &stride.into())
                };
                ([low, high], count)
            };
            placement.low.push(low);
            placement.high.push(high);
            placement.counts.push(count);
        }
        Ok(placement)
    }
}
