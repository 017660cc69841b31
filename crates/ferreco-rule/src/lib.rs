//! The attribute that marks code shared by the CPU and the GPU.

use proc_macro::{TokenStream, TokenTree};

/// Marks a function, an `impl` block or a struct as a *rule*: plain Rust that CubeCL also compiles for the GPU when
/// the using crate has its `gpu` feature on. The module must `use ferreco_core::prelude::*`.
///
/// A function is always inlined, so that it takes the instruction set of the loop that calls it; methods of an `impl`
/// block need their own `#[inline(always)]`. A struct becomes `Clone` and `Copy`.
#[proc_macro_attribute]
pub fn rule(_: TokenStream, item: TokenStream) -> TokenStream {
    let attributes = item.clone().into_iter().find_map(|token| match token {
        TokenTree::Ident(keyword) => attributes_for(&keyword.to_string()),
        _ => None,
    });
    let attributes = attributes.unwrap_or(r#"compile_error!("a rule is a function, an impl block or a struct");"#);
    let mut marked: TokenStream = attributes.parse().expect("the attributes are valid Rust");
    marked.extend(item);
    marked
}

fn attributes_for(keyword: &str) -> Option<&'static str> {
    match keyword {
        "fn" => Some(r#"#[cfg_attr(feature = "gpu", allow(missing_docs), cube)] #[inline(always)]"#),
        "impl" => Some(r#"#[cfg_attr(feature = "gpu", allow(missing_docs), cube)]"#),
        "struct" => Some(
            r#"#[derive(Clone, Copy)] #[cfg_attr(feature = "gpu", derive(CubeType), expand(derive(Clone, Copy)))]"#,
        ),
        _ => None,
    }
}
