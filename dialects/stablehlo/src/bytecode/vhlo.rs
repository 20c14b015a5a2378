//! The StableHLO op that a versioned op stands for.
//!
//! VHLO writes out every attribute, defaults included, with a tensor for a list and a string for a symbol. It also
//! spreads a structure, such as the dimensions of a product, over an attribute for each field. This undoes all that.

use terrace_core::op::AttributeValue;
use terrace_core::{Attribute, Element, OpState, Scalar, Type};
use terrace_dialects::shape::check_dimensions;

use super::attributes::array;
use super::decoder::Decoder;
use super::{Failure, Outcome};
use crate::ops::{ConvDimensions, DotDimensions, GatherDimensions, ScatterDimensions};

/// The type that stands for an attribute that is absent.
const NONE: &str = "none";

/// The name of the op that `vhlo.NAME` is a version of.
pub(super) fn unversioned(name: &str) -> String {
    match name.rsplit_once("_v").map_or(name, |(op, _)| op) {
        op @ ("func" | "call") => format!("func.{op}"),
        op => format!("stablehlo.{op}"),
    }
}

/// The attributes that `vhlo.NAME` declares, in the order that they are stored in, if this version is known.
pub(super) fn properties(name: &str) -> Option<&'static str> {
    Some(match name {
        "all_gather_v1" | "all_gather_v2" => "all_gather_dim channel_id replica_groups use_global_device_ids",
        "all_reduce_v1" | "all_reduce_v2" => "channel_id replica_groups use_global_device_ids",
        "all_to_all_v1" | "all_to_all_v2" => "channel_id concat_dimension replica_groups split_count split_dimension",
        "batch_norm_grad_v1" | "batch_norm_inference_v1" | "batch_norm_training_v1" => "epsilon feature_index",
        "broadcast_in_dim_v1" => "broadcast_dimensions",
        "broadcast_v1" => "broadcast_sizes",
        "call_v1" => "callee",
        "cbrt_v2" | "cosine_v2" | "exponential_minus_one_v2" | "exponential_v2" | "log_plus_one_v2" | "log_v2" => {
            "result_accuracy"
        }
        "logistic_v2" | "rsqrt_v2" | "sine_v2" | "sqrt_v2" | "tan_v2" | "tanh_v2" => "result_accuracy",
        "exp2_v1" | "log2_v1" => "result_accuracy",
        "cholesky_v1" => "lower",
        "collective_broadcast_v1" => "channel_id replica_groups",
        "collective_broadcast_v2" => "channel_id has_dynamic_root replica_groups",
        "collective_permute_v1" => "channel_id source_target_pairs",
        "collective_reduce_v1" => "channel_id has_dynamic_root replica_groups use_global_device_ids",
        "compare_v1" => "compare_type comparison_direction",
        "composite_v1" | "composite_v2" => "composite_attributes decomposition name version",
        "concatenate_v1" | "get_dimension_size_v1" => "dimension",
        "constant_v1" => "value",
        "convolution_v1" | "dynamic_conv_v1" => {
            "batch_group_count feature_group_count input_batch_dimension input_feature_dimension \
             input_spatial_dimensions kernel_input_feature_dimension kernel_output_feature_dimension \
             kernel_spatial_dimensions lhs_dilation output_batch_dimension output_feature_dimension \
             output_spatial_dimensions padding precision_config rhs_dilation window_reversal window_strides"
        }
        "custom_call_v1" => {
            "api_version backend_config call_target_name called_computations has_side_effect operand_layouts \
             output_operand_aliases result_layouts"
        }
        "custom_call_v2" => {
            "api_version backend_config call_target_name called_computations has_side_effect operand_layouts \
             output_operand_aliases result_layouts result_tilings"
        }
        "dot_general_v1" => {
            "lhs_batching_dimensions lhs_contracting_dimensions precision_config rhs_batching_dimensions \
             rhs_contracting_dimensions"
        }
        "dot_general_v2" => {
            "accumulation_type allow_imprecise_accumulation lhs_batching_dimensions lhs_component_count \
             lhs_contracting_dimensions lhs_precision_type num_primitive_operations precision_config \
             rhs_batching_dimensions rhs_component_count rhs_contracting_dimensions rhs_precision_type"
        }
        "dot_general_v3" => {
            "accumulation_type allow_imprecise_accumulation block_scaling_config lhs_batching_dimensions \
             lhs_component_count lhs_contracting_dimensions lhs_precision_type num_primitive_operations \
             precision_config rhs_batching_dimensions rhs_component_count rhs_contracting_dimensions \
             rhs_precision_type sparsity_config"
        }
        "dot_v1" => "precision_config",
        "dynamic_broadcast_in_dim_v1" => {
            "broadcast_dimensions known_expanding_dimensions known_nonexpanding_dimensions"
        }
        "dynamic_conv_v2" => {
            "batch_group_count feature_group_count input_batch_dimension input_feature_dimension \
             input_spatial_dimensions kernel_input_feature_dimension kernel_output_feature_dimension \
             kernel_spatial_dimensions lhs_dilation output_batch_dimension output_feature_dimension \
             output_spatial_dimensions precision_config rhs_dilation window_reversal window_strides"
        }
        "dynamic_gather_v1" => "collapsed_slice_dims index_vector_dim indices_are_sorted offset_dims start_index_map",
        "dynamic_gather_v2" => {
            "collapsed_slice_dims index_vector_dim indices_are_sorted offset_dims operand_batching_dims \
             start_index_map start_indices_batching_dims"
        }
        "dynamic_iota_v1" | "iota_v1" => "iota_dimension",
        "dynamic_slice_v1" => "slice_sizes",
        "einsum_v1" | "unary_einsum_v1" => "einsum_config",
        "fft_v1" => "fft_length fft_type",
        "func_v1" => "arg_attrs function_type res_attrs sym_name sym_visibility",
        "gather_v1" => {
            "collapsed_slice_dims index_vector_dim indices_are_sorted offset_dims slice_sizes start_index_map"
        }
        "gather_v2" => {
            "collapsed_slice_dims index_vector_dim indices_are_sorted offset_dims operand_batching_dims slice_sizes \
             start_index_map start_indices_batching_dims"
        }
        "get_tuple_element_v1" => "index",
        "map_v1" | "reduce_v1" | "reverse_v1" => "dimensions",
        "pad_v1" => "edge_padding_high edge_padding_low interior_padding",
        "reduce_precision_v1" => "exponent_bits mantissa_bits",
        "reduce_scatter_v1" => "channel_id replica_groups scatter_dimension use_global_device_ids",
        "reduce_window_v1" => "base_dilations padding window_dilations window_dimensions window_strides",
        "rng_bit_generator_v1" => "rng_algorithm",
        "rng_v1" => "rng_distribution",
        "scatter_v1" => {
            "index_vector_dim indices_are_sorted inserted_window_dims scatter_dims_to_operand_dims unique_indices \
             update_window_dims"
        }
        "scatter_v2" => {
            "index_vector_dim indices_are_sorted input_batching_dims inserted_window_dims \
             scatter_dims_to_operand_dims scatter_indices_batching_dims unique_indices update_window_dims"
        }
        "select_and_scatter_v1" => "padding window_dimensions window_strides",
        "slice_v1" => "limit_indices start_indices strides",
        "sort_v1" => "dimension is_stable",
        "torch_index_select_v1" => "batch_dims dim",
        "transpose_v1" => "permutation",
        "triangular_solve_v1" => "left_side lower transpose_a unit_diagonal",
        _ if name.ends_with("_v1") => "",
        _ => return None,
    })
}

/// Gives an op the attributes that its version declares. Each field is a name and the position of a value.
pub(super) fn set_properties(state: &mut OpState, decoder: &mut Decoder, fields: Vec<(&str, usize)>) -> Outcome<()> {
    let mut properties = Properties { decoder, fields };
    let mut set =
        |name, attribute: Option<Attribute>| attribute.into_iter().for_each(|it| state.set_attribute(name, it));
    if properties.has("lhs_contracting_dimensions") {
        set("dot_dimension_numbers", properties.dot()?.into_attribute());
        set("algorithm", properties.algorithm()?);
    } else if properties.has("input_batch_dimension") {
        set("dimension_numbers", properties.convolution()?.into_attribute());
    } else if properties.has("offset_dims") {
        set("dimension_numbers", properties.gather()?.into_attribute());
    } else if properties.has("update_window_dims") {
        set("scatter_dimension_numbers", properties.scatter()?.into_attribute());
    }
    for (name, index) in properties.fields {
        let is_needless = matches!(
            name,
            "channel_id"
                | "operand_layouts"
                | "output_operand_aliases"
                | "result_accuracy"
                | "result_layouts"
                | "result_tilings"
        );
        if !is_needless {
            set(name, as_in_text(name, decoder.attribute_at(index)?));
        }
    }
    Ok(())
}

/// An attribute in the form that text gives it, unless it has the default value. The verifier finds a wrong one.
fn as_in_text(name: &str, attribute: Attribute) -> Option<Attribute> {
    let is_keyword = |attribute: &Attribute, end| matches!(attribute, Attribute::Opaque(text) if text.ends_with(end));
    let is_all = |number| attribute.as_splat().is_some_and(|splat| splat.bits() == number);
    let is_default = match (name, &attribute) {
        ("arg_attrs" | "res_attrs" | "called_computations", Attribute::Array(items)) => items.is_empty(),
        ("backend_config" | "composite_attributes", Attribute::Dictionary(entries)) => entries.is_empty(),
        ("backend_config" | "sym_visibility", Attribute::String(text)) => text.is_empty(),
        ("known_expanding_dimensions" | "known_nonexpanding_dimensions", Attribute::Dense(list)) => list.count() == 0,
        ("precision_config", Attribute::Array(items)) => items.iter().all(|item| is_keyword(item, " DEFAULT>")),
        ("compare_type", _) => is_keyword(&attribute, " NOTYPE>"),
        ("api_version" | "base_dilations" | "lhs_dilation" | "rhs_dilation", _) => is_all(1),
        ("window_dilations" | "window_strides", _) => is_all(1),
        ("has_dynamic_root" | "has_side_effect" | "use_global_device_ids", _) => is_all(0),
        ("padding" | "version" | "window_reversal", _) => is_all(0),
        _ => false,
    };
    if is_default {
        return None;
    }
    let symbol = |attribute: &Attribute| match attribute {
        Attribute::String(name) => Attribute::Symbol(name.clone()),
        other => other.clone(),
    };
    Some(match (name, &attribute) {
        ("callee" | "decomposition", _) => symbol(&attribute),
        // Calls in JAX's programs have at most one, and a long list would be copied for each call that shares it.
        ("called_computations", Attribute::Array(names)) if names.len() <= Type::MAX_RANK => {
            Attribute::Array(names.iter().map(symbol).collect())
        }
        ("has_dynamic_root" | "use_global_device_ids", _) => Attribute::Unit,
        ("value" | "replica_groups", _) => attribute,
        _ => as_list(attribute),
    })
}

/// A tensor with an element for each of some dimensions, as a list.
fn as_list(attribute: Attribute) -> Attribute {
    match &attribute {
        Attribute::Dense(list) if list.shape().len() == 1 && list.count() <= Type::MAX_RANK => array(list),
        _ => attribute,
    }
}

/// The declared attributes of an op that have not yet been taken.
struct Properties<'d, 'a, 'n> {
    decoder: &'d mut Decoder<'a>,
    fields: Vec<(&'n str, usize)>,
}

impl Properties<'_, '_, '_> {
    fn has(&self, name: &str) -> bool {
        self.fields.iter().any(|field| field.0 == name)
    }

    fn take(&mut self, name: &str) -> Outcome<Option<Attribute>> {
        let Some(position) = self.fields.iter().position(|field| field.0 == name) else { return Ok(None) };
        self.decoder.attribute_at(self.fields.swap_remove(position).1).map(Some)
    }

    /// A field of a structure. One that an older version lacks is empty.
    fn field<T: AttributeValue + Default>(&mut self, name: &str) -> Outcome<T> {
        let Some(attribute) = self.take(name)? else { return Ok(T::default()) };
        T::from_attribute(Some(&as_list(attribute)))
            .ok_or_else(|| Failure::Unsupported(format!("the attribute `{name}` must be {}", T::DESCRIPTION)))
    }

    fn dot(&mut self) -> Outcome<DotDimensions> {
        for name in ["block_scaling_config", "sparsity_config"] {
            match self.take(name) {
                Ok(None) => {}
                Err(Failure::Element(ty)) if ty == NONE => {}
                _ => return Err(Failure::Unsupported(format!("a `{name}` is not supported"))),
            }
        }
        Ok(DotDimensions {
            lhs_batching_dimensions: self.field("lhs_batching_dimensions")?,
            rhs_batching_dimensions: self.field("rhs_batching_dimensions")?,
            lhs_contracting_dimensions: self.field("lhs_contracting_dimensions")?,
            rhs_contracting_dimensions: self.field("rhs_contracting_dimensions")?,
        })
    }

    fn algorithm(&mut self) -> Outcome<Option<Attribute>> {
        const FIELDS: [&str; 7] = [
            "lhs_precision_type",
            "rhs_precision_type",
            "accumulation_type",
            "lhs_component_count",
            "rhs_component_count",
            "num_primitive_operations",
            "allow_imprecise_accumulation",
        ];
        let mut written = Vec::new();
        for name in FIELDS {
            let value = match self.take(name) {
                Ok(None) => continue,
                Err(Failure::Element(ty)) if ty == NONE => continue,
                // An algorithm may name a type, such as `tf32`, that no value has.
                Err(Failure::Element(ty)) => ty,
                Err(other) => return Err(other),
                Ok(Some(Attribute::Type(ty))) if ty.is_scalar() => ty.to_string(),
                Ok(Some(Attribute::Scalar(truth))) if truth.element() == Element::I1 => truth.is_true().to_string(),
                Ok(Some(Attribute::Scalar(count))) => Scalar::to_string(&count),
                Ok(Some(_)) => return Err(Failure::Unsupported(format!("its algorithm has a wrong `{name}`"))),
            };
            written.push(format!("{name} = {value}"));
        }
        let text = || format!("#stablehlo.dot_algorithm<{}>", written.join(", "));
        Ok((!written.is_empty()).then(|| Attribute::Opaque(text().into())))
    }

    fn convolution(&mut self) -> Outcome<ConvDimensions> {
        let mut layout = |names: [&str; 3]| {
            let mut order = Vec::new();
            for name in names {
                match name.ends_with("_dimensions") {
                    true => order.extend(self.field::<Vec<usize>>(name)?),
                    false => order.push(self.field(name)?),
                }
            }
            check_dimensions(&order, order.len()).map_err(|error| Failure::Unsupported(error.message().to_owned()))?;
            Ok(order)
        };
        Ok(ConvDimensions {
            input: layout(["input_batch_dimension", "input_spatial_dimensions", "input_feature_dimension"])?,
            kernel: layout([
                "kernel_spatial_dimensions",
                "kernel_input_feature_dimension",
                "kernel_output_feature_dimension",
            ])?,
            output: layout(["output_batch_dimension", "output_spatial_dimensions", "output_feature_dimension"])?,
        })
    }

    fn gather(&mut self) -> Outcome<GatherDimensions> {
        Ok(GatherDimensions {
            offset_dims: self.field("offset_dims")?,
            collapsed_slice_dims: self.field("collapsed_slice_dims")?,
            operand_batching_dims: self.field("operand_batching_dims")?,
            start_indices_batching_dims: self.field("start_indices_batching_dims")?,
            start_index_map: self.field("start_index_map")?,
            index_vector_dim: self.field("index_vector_dim")?,
        })
    }

    fn scatter(&mut self) -> Outcome<ScatterDimensions> {
        Ok(ScatterDimensions {
            update_window_dims: self.field("update_window_dims")?,
            inserted_window_dims: self.field("inserted_window_dims")?,
            input_batching_dims: self.field("input_batching_dims")?,
            scatter_indices_batching_dims: self.field("scatter_indices_batching_dims")?,
            scatter_dims_to_operand_dims: self.field("scatter_dims_to_operand_dims")?,
            index_vector_dim: self.field("index_vector_dim")?,
        })
    }
}
