//! How records look to CubeCL.

use std::marker::PhantomData;

use super::{Records, RecordsMut};
use crate::prelude::*;

/// A 32-bit word in a kernel.
pub type Word = NativeExpand<u32>;

/// A value that can be taken apart into words and put together again, on the host and in a kernel.
pub trait Record: CubeType + Copy + Send + Sync + 'static {
    const WORDS: usize;

    fn to_words(self, put: &mut impl FnMut(u32));
    fn from_words(next: &mut impl FnMut() -> u32) -> Self;
    fn expand_to_words(scope: &Scope, value: Self::ExpandType, put: &mut dyn FnMut(Word));
    fn expand_from_words(scope: &Scope, next: &mut dyn FnMut() -> Word) -> Self::ExpandType;
}

/// Makes `$number` a record by way of `$inner`, which is one.
macro_rules! record_via {
    ($($number:ty as $inner:ty: |$value:ident| $to:expr, |$bits:ident| $from:expr;)*) => {$(
        const _: () = {
            #[cube]
            fn to($value: $number) -> $inner {
                $to
            }

            #[cube]
            fn from($bits: $inner) -> $number {
                $from
            }

            impl Record for $number {
                const WORDS: usize = <$inner>::WORDS;

                fn to_words(self, put: &mut impl FnMut(u32)) {
                    to(self).to_words(put);
                }

                fn from_words(next: &mut impl FnMut() -> u32) -> Self {
                    from(Record::from_words(next))
                }

                fn expand_to_words(scope: &Scope, value: Self::ExpandType, put: &mut dyn FnMut(Word)) {
                    <$inner>::expand_to_words(scope, to::expand(scope, value), put);
                }

                fn expand_from_words(scope: &Scope, next: &mut dyn FnMut() -> Word) -> Self::ExpandType {
                    from::expand(scope, <$inner>::expand_from_words(scope, next))
                }
            }
        };
    )*};
}

record_via! {
    u8 as u32: |value| value as u32, |bits| bits as u8;
    u16 as u32: |value| value as u32, |bits| bits as u16;
    usize as u32: |value| value as u32, |bits| bits as usize;
    i8 as i32: |value| value as i32, |bits| bits as i8;
    i32 as u32: |value| value as u32, |bits| bits as i32;
    bool as u32: |value| if value { 1u32 } else { 0u32 }, |bits| bits != 0u32;
    f32 as u32: |value| value.to_bits(), |bits| f32::from_bits(bits);
    f64 as u64: |value| value.to_bits(), |bits| f64::from_bits(bits);
    u64 as (u32, u32): |value| (value as u32, (value >> 32u64) as u32), |bits| (bits.0 as u64) | ((bits.1 as u64) << 32u64);
}

impl Record for u32 {
    const WORDS: usize = 1;

    fn to_words(self, put: &mut impl FnMut(u32)) {
        put(self);
    }

    fn from_words(next: &mut impl FnMut() -> u32) -> Self {
        next()
    }

    fn expand_to_words(_: &Scope, value: Word, put: &mut dyn FnMut(Word)) {
        put(value);
    }

    fn expand_from_words(_: &Scope, next: &mut dyn FnMut() -> Word) -> Word {
        next()
    }
}

impl<A: Record, B: Record> Record for (A, B) {
    const WORDS: usize = A::WORDS + B::WORDS;

    fn to_words(self, put: &mut impl FnMut(u32)) {
        self.0.to_words(put);
        self.1.to_words(put);
    }

    fn from_words(next: &mut impl FnMut() -> u32) -> Self {
        (A::from_words(next), B::from_words(next))
    }

    fn expand_to_words(scope: &Scope, value: Self::ExpandType, put: &mut dyn FnMut(Word)) {
        A::expand_to_words(scope, value.0, put);
        B::expand_to_words(scope, value.1, put);
    }

    fn expand_from_words(scope: &Scope, next: &mut dyn FnMut() -> Word) -> Self::ExpandType {
        (A::expand_from_words(scope, next), B::expand_from_words(scope, next))
    }
}

/// [`Records`] or [`RecordsMut`] in a kernel.
pub struct RecordsExpand<T> {
    /// The slice of words, without its type, which would not be `Copy`.
    words: cubecl::ir::ExpandValue,
    record: PhantomData<T>,
}

impl<T: Record> RecordsExpand<T> {
    pub fn new(words: SliceExpand<u32>) -> Self {
        Self { words: words.expand, record: PhantomData }
    }

    pub fn __expand_count_method(&self, scope: &Scope) -> NativeExpand<usize> {
        count::expand(scope, &self.words.into(), T::WORDS)
    }

    pub fn __expand_get_method(&self, scope: &Scope, index: NativeExpand<usize>) -> T::ExpandType {
        let mut fields = (0..T::WORDS).map(|word| load::expand(scope, &self.words.into(), index, T::WORDS, word));
        T::expand_from_words(scope, &mut || fields.next().expect("a record has WORDS words"))
    }

    pub fn __expand_set_method(&mut self, scope: &Scope, index: NativeExpand<usize>, record: T::ExpandType) {
        let mut word = 0;
        T::expand_to_words(scope, record, &mut |value| {
            store::expand(scope, &mut self.words.into(), index, T::WORDS, word, value);
            word += 1;
        });
    }
}

#[cube]
fn count(words: &[u32], #[comptime] stride: usize) -> usize {
    words.len() / stride
}

#[cube]
fn load(words: &[u32], index: usize, #[comptime] stride: usize, #[comptime] word: usize) -> u32 {
    words[index * stride + word]
}

#[cube]
fn store(words: &mut [u32], index: usize, #[comptime] stride: usize, #[comptime] word: usize, value: u32) {
    words[index * stride + word] = value;
}

impl<T: Record> CubeType for Records<'_, T> {
    type ExpandType = RecordsExpand<T>;
}

impl<T: Record> CubeType for RecordsMut<'_, T> {
    type ExpandType = RecordsExpand<T>;
}

impl<T> Clone for RecordsExpand<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for RecordsExpand<T> {}

impl<T> CubeDebug for RecordsExpand<T> {}

impl<T> ExpandTypeClone for RecordsExpand<T> {
    fn clone_unchecked(&self) -> Self {
        *self
    }
}

impl<T> IntoExpand for RecordsExpand<T> {
    type Expand = Self;

    fn into_expand(self, _: &Scope) -> Self {
        self
    }
}

impl<T> IntoMut for RecordsExpand<T> {
    fn into_mut(self, _: &Scope) -> Self {
        self
    }
}

impl<T> AsRefExpand for RecordsExpand<T> {
    fn __expand_ref_method(&self, _: &Scope) -> &Self {
        self
    }
}

impl<T> AsMutExpand for RecordsExpand<T> {
    fn __expand_ref_mut_method(&mut self, _: &Scope) -> &mut Self {
        self
    }
}
