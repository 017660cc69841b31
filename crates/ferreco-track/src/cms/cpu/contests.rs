use ferreco_core::Jagged;
use ferreco_core::prelude::Records;

use crate::cms::cleaning::*;
use crate::record::NONE;

/// Objects of one kind, with what cleaning has found about each.
#[derive(Clone, Debug, Default)]
pub struct List {
    pub entries: Vec<Entry>,
    pub flags: Vec<u32>,
}

impl List {
    pub fn clear(&mut self) {
        self.entries.clear();
        self.flags.clear();
    }

    #[inline(always)]
    pub fn push(&mut self, entry: Entry, flags: u32) {
        self.entries.push(entry);
        self.flags.push(flags);
    }

    /// The entries whose flags pass a test.
    pub fn those(&self, test: impl Fn(u32) -> bool) -> impl Iterator<Item = (usize, &Entry)> {
        self.entries.iter().enumerate().filter(move |&(place, _)| test(self.flags[place]))
    }
}

/// The memory in which contests are held. Its functions are inlined so that each contest is compiled for itself.
#[derive(Clone, Debug, Default)]
pub struct Arena {
    /// The value of [`Contest::crowd`].
    pub crowd: u32,
    chosen: Vec<u32>,
    filed: Vec<(u32, u32)>,
    buckets: Jagged<u32>,
}

impl Arena {
    /// Holds a contest within one list.
    #[inline(always)]
    pub fn among(&mut self, contest: Contest, list: &mut List) {
        self.file(contest, list);
        self.judge(contest, &list.entries, &mut list.flags, &list.entries);
    }

    /// Holds a contest against the rivals in another list.
    #[inline(always)]
    pub fn against(&mut self, contest: Contest, list: &mut List, rivals: &List) {
        self.file(contest, rivals);
        self.judge(contest, &list.entries, &mut list.flags, &rivals.entries);
    }

    /// Lists the places of the flags that pass a test, without a branch.
    #[inline(always)]
    fn choose(&mut self, flags: &[u32], test: impl Fn(u32) -> bool) {
        self.chosen.resize(flags.len(), 0);
        let mut count = 0;
        for (&flags, place) in flags.iter().zip(0..) {
            self.chosen[count] = place;
            count += usize::from(test(flags));
        }
        self.chosen.truncate(count);
    }

    #[inline(always)]
    fn file(&mut self, contest: Contest, rivals: &List) {
        let (entries, buckets) = (Records(&rivals.entries), BUCKETS_EACH * rivals.entries.len() as u32);
        self.choose(&rivals.flags, |flags| is_rival(contest, flags));
        self.filed.resize(self.chosen.len() * keys(contest) as usize, (0, 0));
        let mut count = 0;
        for &place in &self.chosen {
            for which in 0..keys(contest) {
                let key = key(contest, entries.get(place as usize), which);
                self.filed[count] = (bucket(key, buckets), place);
                count += usize::from(key != NONE);
            }
        }
        self.filed.truncate(count);
        if count > 0 {
            self.buckets.group(buckets as usize, self.filed.iter().copied());
        }
        if count > self.crowd as usize {
            let contest = Contest { crowd: self.crowd, ..contest };
            for bucket in self.buckets.offsets.windows(2) {
                promote_best(contest, entries, &mut self.buckets.values, bucket[0], bucket[1]);
            }
        }
    }

    #[inline(always)]
    fn judge(&mut self, contest: Contest, entrants: &[Entry], flags: &mut [u32], rivals: &[Entry]) {
        if self.filed.is_empty() {
            return;
        }
        self.choose(flags, |flags| is_entrant(contest, flags));
        let (contest, Jagged { offsets, values }) = (Contest { crowd: self.crowd, ..contest }, &self.buckets);
        for &own in &self.chosen {
            let buckets = offsets.len() as u32 - 1;
            flags[own as usize] |=
                verdict(contest, entrants[own as usize], own, Records(rivals), offsets, values, 0, buckets);
        }
    }
}
