//! The ops that make, read, update and reshape arrays become those of `tensor` and `memref`.

use terrace_core::text::{Separated, SymbolName};
use terrace_core::{Affine, Dim, Element, Op, Tensor, Type, Value};
use terrace_dialects::structured::{Empty, Resize};
use terrace_dialects::{buffer, graph};

use super::writer::{Writer, signless, signless_constant, spell, strided};

/// The definition of a global, which is mutable unless `qualifier` is `constant`.
pub(super) fn global(name: &str, initial: &Tensor, qualifier: &str) -> String {
    let (ty, value) = (signless(initial.ty()), signless_constant(&initial.clone().into()).to_string());
    let value = value.rsplit_once(" : ").map_or("", |(untyped, _)| untyped);
    format!("memref.global \"private\" {qualifier} {} : {} = {value}\n", SymbolName(name), ty.to_memref())
}

fn dialect(ty: Type) -> &'static str {
    if ty.is_memref() { "memref" } else { "tensor" }
}

impl Writer<'_> {
    pub(super) fn on_tensors(&mut self, op: Op) -> Option<()> {
        let body = self.body;
        let (operands, &result) = (body.operands(op), body.results(op).first()?);
        let name = if let Some(empty) = body.cast::<Empty>(op) {
            self.empty(&empty.sizes(body), body.ty(result))
        } else if body.is::<graph::FromElements>(op) {
            self.value(format!("tensor.from_elements {} : {}", self.names(operands), self.ty(result)))
        } else if let Some(dim) = body.cast::<graph::Dim>(op) {
            self.dim(operands[0], dim.dimension(body))
        } else if let Some(extract) = body.cast::<graph::Extract>(op) {
            let index = self.indices(&extract.index(body));
            self.value(format!("tensor.extract {}[{index}] : {}", self.name(operands[0]), self.ty(operands[0])))
        } else if let Some(insert) = body.cast::<graph::Insert>(op) {
            let (element, target) = (self.name(insert.element(body)), self.name(insert.target(body)));
            let index = self.indices(&insert.index(body));
            self.value(format!("tensor.insert {element} into {target}[{index}] : {}", self.ty(result)))
        } else if let Some(slice) = body.cast::<graph::Slice>(op).filter(|slice| !slice.clamped(body)) {
            self.slice(slice)
        } else if let Some(update) = body.cast::<graph::Update>(op).filter(|update| !update.clamped(body)) {
            self.update(update)
        } else if let Some(reshape) = body.cast::<graph::Reshape>(op) {
            self.reshape(operands[0], &reshape.sizes(body), body.ty(result))
        } else {
            self.resize(body.cast::<Resize>(op)?)
        };
        self.bind(result, name)
    }

    pub(super) fn on_buffers(&mut self, op: Op) -> Option<()> {
        let body = self.body;
        let (operands, results) = (body.operands(op), body.results(op));
        let text = if let Some(load) = body.cast::<buffer::Load>(op) {
            self.has_elements_like(load.buffer(body), results[0])?;
            let index = self.indices(&load.index(body));
            format!("memref.load {}[{index}] : {}", self.name(operands[0]), self.ty(operands[0]))
        } else if let Some(store) = body.cast::<buffer::Store>(op) {
            let (value, buffer, index) = (store.value(body), store.buffer(body), self.indices(&store.index(body)));
            self.has_elements_like(buffer, value)?;
            format!("memref.store {}, {}[{index}] : {}", self.name(value), self.name(buffer), self.ty(buffer))
        } else if body.is::<buffer::Copy>(op) {
            format!("memref.copy {} : {} to {}", self.names(operands), self.ty(operands[0]), self.ty(operands[1]))
        } else if let Some(subview) = body.cast::<buffer::Subview>(op) {
            let sizes = self.mixed(&subview.sizes(body));
            let window = self.window(operands[0], &subview.offsets(body), &sizes, &subview.strides(body));
            format!("memref.subview {window} : {} to {}", self.ty(operands[0]), self.ty(results[0]))
        } else if let Some(read) = body.cast::<buffer::ReadGlobal>(op) {
            // Later assignments must not show.
            let tensor = signless(body.ty(results[0]));
            let (storage, ty) = (self.storage(&read.global(body), tensor), tensor.to_memref());
            let copy = self.value(format!("memref.alloc() : {ty}"));
            self.statement(format!("memref.copy {storage}, {copy} : {ty} to {ty}"));
            format!("bufferization.to_tensor {copy} restrict writable : {ty} to {tensor}")
        } else if let Some(write) = body.cast::<buffer::WriteGlobal>(op) {
            let (value, tensor) = (self.name(operands[0]), signless(body.ty(operands[0])));
            let (storage, ty) = (self.storage(&write.global(body), tensor), tensor.to_memref());
            format!("bufferization.materialize_in_destination {value} in writable {storage} : ({tensor}, {ty}) -> ()")
        } else {
            let name = self.view_or_storage(op)?;
            return self.bind(results[0], name);
        };
        self.define(results, text)
    }

    fn view_or_storage(&mut self, op: Op) -> Option<String> {
        let body = self.body;
        let ty = body.ty(*body.results(op).first()?);
        let storage = if let Some(dim) = body.cast::<buffer::Dim>(op) {
            return Some(self.dim(dim.source(body), dim.dimension(body)));
        } else if let Some(reshape) = body.cast::<buffer::Reshape>(op) {
            return Some(self.reshape(reshape.source(body), &reshape.sizes(body), ty));
        } else if let Some(alloc) = body.cast::<buffer::Alloc>(op) {
            let sizes = self.dynamic(&alloc.sizes(body));
            self.value(format!("memref.alloc({sizes}) : {}", signless(ty)))
        } else if let Some(constant) = body.cast::<buffer::Constant>(op) {
            let name = format!("{}.constant.{}", body.symbol()?, &self.new_name()[1..]);
            self.globals += &global(&name, &constant.value(body), "constant");
            self.storage(&name, ty)
        } else {
            self.storage(&body.cast::<buffer::GetGlobal>(op)?.global(body), ty)
        };
        Some(self.value(format!("memref.cast {storage} : {} to {}", signless(ty), spell(ty))))
    }

    /// Gives an argument of the function the type that it has inside.
    pub(super) fn receive(&mut self, argument: Value) {
        let (name, ty) = (self.name(argument), self.body.ty(argument));
        if ty.is_memref() {
            self.define(&[argument], format!("memref.cast {name} : {} to {}", signless(ty), spell(ty)));
        }
    }

    /// A value as the function returns it. A buffer is a whole allocation by then.
    pub(super) fn with_plain_layout(&mut self, value: Value) -> String {
        let (name, ty) = (self.name(value), self.body.ty(value));
        if ty.is_memref() {
            self.value(format!("memref.cast {name} : {} to {}", spell(ty), signless(ty)))
        } else {
            name
        }
    }

    pub(super) fn empty(&mut self, sizes: &[Affine], ty: Type) -> String {
        let sizes = self.dynamic(sizes);
        self.value(format!("tensor.empty({sizes}) : {}", spell(ty)))
    }

    fn storage(&mut self, global: &str, like: Type) -> String {
        self.value(format!("memref.get_global {} : {}", SymbolName(global), signless(like.to_memref())))
    }

    fn has_elements_like(&self, buffer: Value, scalar: Value) -> Option<()> {
        (signless(self.body.ty(buffer)).element() == signless(self.body.ty(scalar)).element()).then_some(())
    }

    fn dim(&mut self, array: Value, dimension: usize) -> String {
        let (dimension, ty) = (self.index(&(dimension as i64).into()), self.body.ty(array));
        self.value(format!("{}.dim {}, {dimension} : {}", dialect(ty), self.name(array), spell(ty)))
    }

    /// The number or the name of each size of an array.
    fn sizes(&mut self, array: Value) -> Vec<String> {
        let shape = self.body.ty(array).shape().iter().enumerate();
        shape.map(|(d, size)| size.get().map_or_else(|| self.dim(array, d), |size| size.to_string())).collect()
    }

    fn window(&mut self, whole: Value, offsets: &[Affine], sizes: &str, strides: &[i64]) -> String {
        format!("{}{} {sizes} {strides:?}", self.name(whole), self.mixed(offsets))
    }

    fn slice(&mut self, slice: graph::Slice) -> String {
        let body = self.body;
        let (input, ty) = (slice.input(body), body.ty(slice.result(body)));
        // MLIR's verifier wants the offset of an empty window to be in range too.
        if ty.shape().contains(&0.into()) {
            return self.empty(&slice.sizes(body), ty);
        }
        let sizes = self.mixed(&slice.sizes(body));
        let window = self.window(input, &slice.offsets(body), &sizes, &slice.strides(body));
        self.value(format!("tensor.extract_slice {window} : {} to {}", self.ty(input), spell(ty)))
    }

    fn update(&mut self, update: graph::Update) -> String {
        let body = self.body;
        let (target, part) = (update.target(body), update.window(body));
        if body.ty(part).shape().contains(&0.into()) {
            return self.name(target);
        }
        let sizes = format!("[{}]", self.sizes(part).join(", "));
        let window = self.window(target, &update.offsets(body), &sizes, &update.strides(body));
        let (name, types) = (self.name(part), [part, target].map(|value| self.ty(value)));
        self.value(format!("tensor.insert_slice {name} into {window} : {}", types.join(" into ")))
    }

    fn resize(&mut self, resize: Resize) -> String {
        let body = self.body;
        let (input, rows, ty) = (resize.input(body), self.name(resize.rows(body)), self.ty(resize.result(body)));
        let (mut sizes, old_rows) = (self.sizes(input), self.dim(input, 0));
        sizes[0] = rows.clone();
        let dynamic = Separated(sizes.iter().filter(|size| size.starts_with('%'))).to_string();
        let room = self.value(format!("tensor.empty({dynamic}) : {ty}"));
        sizes[0] = self.value(format!("arith.minsi {old_rows}, {rows} : index"));
        let window = format!("{:?} [{}] {:?}", vec![0; sizes.len()], sizes.join(", "), vec![1; sizes.len()]);
        let kept =
            self.value(format!("tensor.extract_slice {}{window} : {} to {ty}", self.name(input), self.ty(input)));
        self.value(format!("tensor.insert_slice {kept} into {room}{window} : {ty} into {ty}"))
    }

    /// Upstream reshapes only by merging or splitting dimensions, so this merges, casts, and splits again. All are
    /// merged into one, unless only unit dimensions come and go.
    fn reshape(&mut self, array: Value, sizes: &[Affine], to: Type) -> String {
        let from = self.body.ty(array);
        let is_one_element = from.rank() == 0 || to.rank() == 0;
        let keeps_dimensions = is_one_element || buffer::Reshape::only_moves_unit_dimensions(from.shape(), to.shape());
        // MLIR's own passes crash on a split into several dynamic sizes.
        if !keeps_dimensions && to.is_tensor() && to.shape().iter().filter(|size| size.is_dynamic()).count() > 1 {
            let (sizes, list) = (self.indices(sizes), Type::tensor([to.rank() as i64], Element::Index));
            let shape = self.value(format!("tensor.from_elements {sizes} : {list}"));
            let (name, from, to) = (self.name(array), spell(from), spell(to));
            return self.value(format!("tensor.reshape {name}({shape}) : ({from}, {list}) -> {to}"));
        }
        let [wide_from, wide_to] =
            [from, to].map(|ty| if is_one_element { ty.with_shape(vec![1; ty.rank()]) } else { ty });
        let [(from_groups, merged_from), (to_groups, merged_to)] =
            [wide_from, wide_to].map(|ty| merge_dimensions(ty, keeps_dimensions));

        let (dialect, mut name) = (dialect(from), self.cast(self.name(array), from, wide_from));
        if merged_from.rank() < from.rank() {
            let types = [wide_from, merged_from].map(spell).join(" into ");
            name = self.value(format!("{dialect}.collapse_shape {name} {from_groups:?} : {types}"));
        }
        name = self.cast(name, merged_from, merged_to);
        if merged_to.rank() < to.rank() {
            let sizes = if is_one_element { format!("{:?}", vec![1; to.rank()]) } else { self.mixed(sizes) };
            let has_unit_strides = to.is_memref() && merged_to.rank() == 0;
            let (merged, split) =
                (spell(merged_to), if has_unit_strides { strided(wide_to, "1") } else { spell(wide_to) });
            name = self.value(format!(
                "{dialect}.expand_shape {name} {to_groups:?} output_shape {sizes} : {merged} into {split}"
            ));
            if has_unit_strides {
                name = self.value(format!("memref.cast {name} : {split} to {}", spell(wide_to)));
            }
        }
        self.cast(name, wide_to, to)
    }

    fn cast(&mut self, name: String, from: Type, to: Type) -> String {
        let (dialect, from, to) = (dialect(from), spell(from), spell(to));
        if from == to { name } else { self.value(format!("{dialect}.cast {name} : {from} to {to}")) }
    }
}

/// Groups of dimensions, and the type with each group as one. Either all are one group, or each has one that is not 1.
fn merge_dimensions(ty: Type, keeps_dimensions: bool) -> (Vec<Vec<usize>>, Type) {
    let (mut groups, mut pending) = (Vec::new(), Vec::new());
    for (d, &size) in ty.shape().iter().enumerate() {
        pending.push(d);
        let ends_group = if keeps_dimensions { size != 1 } else { d + 1 == ty.rank() };
        groups.extend(ends_group.then(|| std::mem::take(&mut pending)));
    }
    groups.last_mut().into_iter().for_each(|last| last.append(&mut pending));
    let size = |group: &Vec<usize>| Dim::from(group.iter().map(|&d| ty.shape()[d].get()).product::<Option<i64>>());
    let merged = ty.with_shape(groups.iter().map(size));
    (groups, merged)
}
