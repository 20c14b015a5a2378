//! Type conversion.

use super::Body;
use crate::{Attribute, Type, TypeKind};

impl Body {
    /// Gives every value the type that `convert` makes of its own, and changes the function's type to match.
    ///
    /// Ops that take any type, such as calls, loops and branches, stay valid. The others must then be lowered.
    pub fn convert_types(&mut self, convert: impl Fn(Type) -> Type) {
        let root = self.root();
        for op in std::iter::once(root).chain(self.walk()) {
            let arguments = self.blocks(op).iter().flat_map(|&block| self.arguments(block));
            for value in arguments.chain(self.results(op)).copied().collect::<Vec<_>>() {
                let converted = deeply(self.ty(value), &convert);
                if converted != self.ty(value) {
                    self.set_type(value, converted);
                }
            }
        }
        for field in self.info(root).attributes {
            if let Some(&Attribute::Type(ty)) = self.attribute(root, field.name) {
                self.set_attribute(root, field.name, Attribute::Type(deeply(ty, &convert)));
            }
        }
    }
}

fn deeply(ty: Type, convert: &impl Fn(Type) -> Type) -> Type {
    let all = |types: &[Type]| types.iter().map(|&ty| deeply(ty, convert)).collect::<Vec<_>>();
    match ty.kind() {
        TypeKind::Function => Type::function(all(ty.inputs()), all(ty.results())),
        TypeKind::Tuple => Type::tuple(all(ty.inputs())),
        _ => convert(ty),
    }
}
