//! Records: structs of 32-bit words, which lie in memory in the same way on every device.

use ferreco_core::prelude::*;

/// An index that names nothing.
pub const NONE: u32 = u32::MAX;

/// A struct of `N` fields, each an `f32` or a `u32`. The `record!` macro declares one.
pub trait Record<const N: usize>: Copy + Default {
    /// The bits of the fields of these records, in order.
    fn rows(records: &[Self]) -> &[[u32; N]];

    /// The record with these bits.
    fn from_words(words: [u32; N]) -> Self;

    /// The bits of its fields.
    fn to_words(self) -> [u32; N];
}

/// Records as the plain words that rules read them from.
#[inline(always)]
pub fn words<R: Record<N>, const N: usize>(records: &[R]) -> &[u32] {
    R::rows(records).as_flattened()
}

/// Turns a word into a field. Each function bears the name of a field's type, so that `record!` can choose it.
#[rule]
pub struct FromWord {}

#[rule]
impl FromWord {
    /// A real number.
    #[inline(always)]
    pub fn f32(word: u32) -> f32 {
        f32::from_bits(word)
    }

    /// A whole number.
    #[inline(always)]
    pub fn u32(word: u32) -> u32 {
        word
    }
}

/// Turns a field into a word.
#[rule]
pub struct ToWord {}

#[rule]
impl ToWord {
    /// A real number.
    #[inline(always)]
    pub fn f32(field: f32) -> u32 {
        field.to_bits()
    }

    /// A whole number.
    #[inline(always)]
    pub fn u32(field: u32) -> u32 {
        field
    }
}

/// Declares a [`Record`] that rules can take, return, and `load` from or `store` in a slice of words.
macro_rules! record {
    ($(#[$about:meta])* pub struct $name:ident { $($(#[$doc:meta])* pub $field:ident: $type:ident,)* }) => {
        $(#[$about])*
        #[rule]
        #[derive(Debug, Default, PartialEq)]
        #[repr(C)]
        pub struct $name { $($(#[$doc])* pub $field: $type,)* }

        impl $name {
            /// The number of its fields.
            pub const WORDS: usize = size_of::<$name>() / 4;
        }

        const _: () = {
            use $crate::record::{FromWord, Record, ToWord};

            const WORDS: usize = $name::WORDS;

            #[rule]
            #[allow(dead_code, unused_assignments)]
            impl $name {
                /// The record at this place among those in `words`.
                #[inline(always)]
                pub fn load(words: &[u32], place: u32) -> $name {
                    let own = &words[place as usize * WORDS..place as usize * WORDS + WORDS];
                    let mut at = 0usize;
                    $(let $field = FromWord::$type(own[at]); at += 1usize;)*
                    $name { $($field,)* }
                }

                /// Writes a record at this place among those in `words`.
                #[inline(always)]
                pub fn store(words: &mut [u32], place: u32, record: $name) {
                    let mut at = place as usize * WORDS;
                    $(words[at] = ToWord::$type(record.$field); at += 1usize;)*
                }
            }

            impl Record<WORDS> for $name {
                #[inline(always)]
                fn rows(records: &[Self]) -> &[[u32; WORDS]] {
                    // SAFETY: the struct is `repr(C)` and each field is an `f32` or a `u32`, so it has the size and
                    // the alignment of the array, and no padding.
                    unsafe { std::slice::from_raw_parts(records.as_ptr().cast(), records.len()) }
                }

                #[inline(always)]
                fn from_words([$($field),*]: [u32; WORDS]) -> Self {
                    Self { $($field: FromWord::$type($field)),* }
                }

                #[inline(always)]
                fn to_words(self) -> [u32; WORDS] {
                    [$(ToWord::$type(self.$field)),*]
                }
            }
        };
    };
}

/// Makes a [`Record`] of each of these `repr(C)` structs, whose fields are `f32` or other such structs.
macro_rules! nested_record {
    ($($name:ident),*) => {$(
        const _: () = {
            const WORDS: usize = size_of::<$name>() / 4;

            impl $crate::record::Record<WORDS> for $name {
                #[inline(always)]
                fn rows(records: &[Self]) -> &[[u32; WORDS]] {
                    // SAFETY: the struct is nothing but `WORDS` times an `f32`, for which any bits are valid.
                    unsafe { std::slice::from_raw_parts(records.as_ptr().cast(), records.len()) }
                }

                #[inline(always)]
                fn from_words(words: [u32; WORDS]) -> Self {
                    // SAFETY: as above.
                    unsafe { std::mem::transmute(words) }
                }

                #[inline(always)]
                fn to_words(self) -> [u32; WORDS] {
                    Self::rows(&[self])[0]
                }
            }
        };
    )*};
}

pub(crate) use {nested_record, record};
