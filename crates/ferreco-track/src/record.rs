//! Records: structs of 32-bit words, which lie in memory in the same way on every device.

/// A struct of `N` fields, each an `f32` or a `u32`. The `record!` macro declares one.
pub trait Record<const N: usize>: Copy + Default {
    /// The bits of the fields, in order.
    fn words(&self) -> &[u32; N];

    /// The record with these bits.
    fn from_words(words: [u32; N]) -> Self;
}

/// The type of a record's field.
pub trait Word: Copy {
    /// The value with these bits.
    fn from_word(word: u32) -> Self;
}

impl Word for u32 {
    #[inline(always)]
    fn from_word(word: u32) -> Self {
        word
    }
}

impl Word for f32 {
    #[inline(always)]
    fn from_word(word: u32) -> Self {
        Self::from_bits(word)
    }
}

/// Declares a [`Record`] that rules can take and return.
macro_rules! record {
    ($(#[$about:meta])* pub struct $name:ident { $($(#[$doc:meta])* pub $field:ident: $type:ident,)* }) => {
        $(#[$about])*
        #[rule]
        #[derive(Debug, Default, PartialEq)]
        #[repr(C)]
        pub struct $name { $($(#[$doc])* pub $field: $type,)* }

        impl $crate::record::Record<{ size_of::<$name>() / 4 }> for $name {
            #[inline(always)]
            fn words(&self) -> &[u32; size_of::<$name>() / 4] {
                // SAFETY: the struct is `repr(C)` and each field is a `Word`, so it has no padding.
                unsafe { &*std::ptr::from_ref(self).cast() }
            }

            #[inline(always)]
            fn from_words([$($field),*]: [u32; size_of::<$name>() / 4]) -> Self {
                Self { $($field: $crate::record::Word::from_word($field)),* }
            }
        }
    };
}

pub(crate) use record;
