//! Each cell and its neighbours in the layer, as bits to set in a bitmap of the detector.

use ferreco_core::Jagged;

use super::patterns::{BLOCK, Patterns, blocks};

/// The words in a piece: a cell on a grid needs one for its own row and one for each row beside it.
pub const WORDS: usize = 3;

/// Some bits in a few words.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Piece {
    pub bits: [u64; WORDS],
    /// What to add to the place of the cell's own word, modulo 2^32.
    pub words: [u32; WORDS],
}

#[derive(Debug, Default)]
pub struct Surroundings {
    /// By word: where the rows of its cells start.
    pub first_row: Vec<u32>,
    pub pieces: Jagged<Piece>,
    /// By word: each sampling in it, with its bits.
    pub samplings: Jagged<(u16, u64)>,
}

/// Adds the bit of `cell` to the entry of `key`.
fn set<K: PartialEq>(entries: &mut Vec<(K, u64)>, key: K, cell: usize) {
    match entries.iter_mut().rev().find(|(known, _)| *known == key) {
        Some((_, bits)) => *bits |= 1 << (cell % BLOCK),
        None => entries.push((key, 1 << (cell % BLOCK))),
    }
}

impl Surroundings {
    /// A cell and its neighbours in the layer.
    #[cfg(feature = "gpu")]
    pub fn of(&self, cell: u32) -> impl Iterator<Item = u32> {
        let word = cell / BLOCK as u32;
        let pieces = &self.pieces[self.first_row[word as usize] as usize + cell as usize % BLOCK];
        pieces.iter().flat_map(|piece| piece.words.into_iter().zip(piece.bits)).flat_map(move |(step, bits)| {
            let rests = std::iter::successors(Some(bits), |bits| Some(bits & bits.checked_sub(1)?));
            rests
                .filter(|&bits| bits != 0)
                .map(move |bits| word.wrapping_add(step) * BLOCK as u32 + bits.trailing_zeros())
        })
    }

    pub(super) fn new<'a>(sampling: &[u16], in_layer: impl Fn(usize) -> &'a [u32]) -> Self {
        let (mut all, mut patterns) = (Self::default(), Patterns::default());
        let (mut pieces, mut words, mut samplings) = (Jagged::default(), Vec::new(), Vec::new());
        for (own_word, cells) in (0u32..).zip(blocks(sampling.len())) {
            pieces.clear();
            for cell in cells {
                words.clear();
                for other in in_layer(cell).iter().map(|&other| other as usize).chain([cell]) {
                    set(&mut words, ((other / BLOCK) as u32).wrapping_sub(own_word), other);
                }
                pieces.push(words.chunks(WORDS).map(|words| {
                    let words: [_; WORDS] = std::array::from_fn(|index| words.get(index).copied().unwrap_or_default());
                    Piece { bits: words.map(|(_, bits)| bits), words: words.map(|(word, _)| word) }
                }));
                set(&mut samplings, sampling[cell], cell);
            }
            all.first_row.push(patterns.first_row(&pieces));
            all.samplings.push(samplings.drain(..));
        }
        Self { pieces: patterns.rows, ..all }
    }
}
