//! Rewrites of CubeCL's intermediate form that keep each rounding where Rust has it.

use cubecl::ir::dialect::bitwise::BitwiseXorOp;
use cubecl::ir::dialect::general::{CastOp, ReinterpretCastOp};
use cubecl::ir::dialect::math::{FAddOp, FDivOp, FMulOp, FSubOp, FmaOp, SqrtOp};
use cubecl::ir::interfaces::TypedExt;
use cubecl::ir::pliron::value::Value;
use cubecl::ir::prelude::*;
use cubecl::ir::rewrite::visit_all_ops_of_type;
use cubecl::ir::{ElemType, UIntKind};
use cubecl::prelude::KernelDefinition;

/// Every operation of these kinds.
macro_rules! operations {
    ($definition:expr, $($kind:ty),*) => {{
        let (root, mut found) = ($definition.body.state().module.get_operation(), Vec::new());
        $(visit_all_ops_of_type::<$kind, _>($definition.body.ctx_mut(), &mut found, root, |_, found, op| {
            found.push(op.get_operation())
        });)*
        found
    }};
}

/// Puts `chain` behind `operation`, whose result then reaches its other users through the chain's last link.
fn interpose(context: &mut Context, operation: Ptr<Operation>, chain: &[Ptr<Operation>]) {
    let result = |context: &Context, operation: Ptr<Operation>| operation.deref(context).get_result(0);
    chain.iter().rev().for_each(|link| link.insert_after(context, operation));
    let last = result(context, chain[chain.len() - 1]);
    result(context, operation).replace_some_uses_with(context, |_, usage| usage.user_op() != chain[0], &last);
}

/// CubeCL fuses `a * b + c`, and has no switch for it. A cast to the same type hides the product, and costs nothing.
pub(crate) fn forbid_fusing(definition: &KernelDefinition) {
    for product in operations!(definition, FMulOp) {
        let context = definition.body.ctx_mut();
        let value = product.deref(context).get_result(0);
        let cast = ReinterpretCastOp::new(context, value.get_type(context), value);
        interpose(context, product, &[cast.get_operation()]);
    }
}

/// Vulkan's compilers may treat floats as real numbers. An exclusive or with a zero that they cannot know stops them.
pub(crate) fn shield_roundings(definition: &KernelDefinition, zero: Value) {
    for operation in operations!(definition, FAddOp, FSubOp, FMulOp, FDivOp, FmaOp, SqrtOp, CastOp) {
        let context = definition.body.ctx_mut();
        let value = operation.deref(context).get_result(0);
        if !value.is_float(context) {
            continue;
        }
        let kind = if value.is_float64(context) { UIntKind::U64 } else { UIntKind::U32 };
        let integer = ElemType::UInt(kind).to_type(context);
        let bits = ReinterpretCastOp::new(context, integer, value);
        let zero = CastOp::new(context, integer, zero);
        let hidden = BitwiseXorOp::new(context, bits.get_result(context), zero.get_result(context));
        let back = ReinterpretCastOp::new(context, value.get_type(context), hidden.get_result(context));
        let chain = [bits.get_operation(), zero.get_operation(), hidden.get_operation(), back.get_operation()];
        interpose(context, operation, &chain);
    }
}

/// How many fused operations the rules ask for.
#[cfg(all(feature = "cuda", feature = "vulkan"))]
pub(crate) fn explicit_fusions(definition: &KernelDefinition) -> usize {
    operations!(definition, FmaOp).len()
}
