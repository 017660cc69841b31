//! The attribute that marks code shared by the CPU and the GPU.

mod device;

use proc_macro::TokenStream;
use quote::quote;
use syn::{Item, parse_macro_input};

/// Marks a function, an `impl` block or a struct as a *rule*: plain Rust that CubeCL also compiles for the GPU when
/// the using crate has its `gpu` feature on. The module must `use ferreco_core::prelude::*`.
///
/// A function is always inlined, so that it takes the instruction set of the loop that calls it; methods of an `impl`
/// block need their own `#[inline(always)]`. A struct becomes `Clone` and `Copy`.
///
/// `#[rule(device)]` on a struct also lets it travel to a kernel:
/// - A struct of numbers, truth values and other such structs is a *record*. It can be an argument, or the element of a
///   buffer that rules read through `Records` and write through `RecordsMut`.
/// - A struct `Name<'a>` is a *view* of slices and records. It gets a twin `NameOnDevice` with a buffer for each slice,
///   which `Stream::upload` makes from it and which a kernel receives as `Name`. A view that can write is not `Copy`.
#[proc_macro_attribute]
pub fn rule(argument: TokenStream, item: TokenStream) -> TokenStream {
    let marked = match parse_macro_input!(item as Item) {
        Item::Fn(item) => quote!(#[cfg_attr(feature = "gpu", allow(missing_docs), cube)] #[inline(always)] #item),
        Item::Impl(item) => quote!(#[cfg_attr(feature = "gpu", allow(missing_docs), cube)] #item),
        Item::Struct(item) => {
            let fields = item.fields.iter().map(|field| &field.ty);
            let writes = quote!(#(#fields)*).to_string().split(' ').any(|word| word == "mut" || word.ends_with("Mut"));
            let copy = (!writes).then(|| quote!(derive(Clone, Copy))).into_iter().collect::<Vec<_>>();
            let travel = (argument.to_string() == "device").then(|| device::travel(&item));
            quote!(#(#[#copy])* #[cfg_attr(feature = "gpu", derive(CubeType) #(, expand(#copy))*)] #item #travel)
        }
        _ => quote!(compile_error!("a rule is a function, an impl block or a struct");),
    };
    marked.into()
}
