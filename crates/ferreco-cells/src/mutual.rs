//! From the cells that each cell has found to links that hold both ways, in little more memory than the links take.

use ferreco_core::{Invalid, Jagged};

use crate::links::{Pair, check_total};

/// Some cells, and those that each of them has found.
#[derive(Default)]
pub struct Findings {
    pub rows: Vec<u32>,
    pub others: Jagged<u32>,
}

/// The ascending list of each of so many `rows`, in which a cell also has those that have found it.
pub fn lists(rows: usize, all: Vec<Findings>) -> Result<Jagged<u32>, Invalid> {
    check_total(all.iter().map(|findings| findings.others.values.len()).sum::<usize>() / 2)?;
    let mut lists = by_row(rows, all);
    let mut lacking = Jagged::default();
    lacking.group(rows, unreturned(&lists).iter().copied());
    check_total((lists.values.len() + lacking.values.len()) / 2)?;
    insert(&mut lists, &lacking);
    Ok(lists)
}

/// Adds `pairs` that the `lists` lack to them, from both ends and once each.
pub fn add(lists: &mut Jagged<u32>, pairs: Vec<Pair>) -> Result<(), Invalid> {
    check_total(lists.values.len() / 2 + pairs.len())?;
    let mut added = Jagged::default();
    added.group(lists.len(), pairs.iter().flat_map(|&(a, b)| [(a, b), (b, a)]));
    drop(pairs);
    insert(lists, &added);
    drop_repeats(lists);
    Ok(())
}

/// The lists ascend, and move forward in place.
fn drop_repeats(lists: &mut Jagged<u32>) {
    let mut kept = 0;
    for row in 0..lists.len() {
        let old = lists.range(row);
        lists.offsets[row] = kept as u32;
        for index in old.clone() {
            if index == old.start || lists.values[index] != lists.values[kept - 1] {
                lists.values[kept] = lists.values[index];
                kept += 1;
            }
        }
    }
    lists.values.truncate(kept);
    *lists.offsets.last_mut().expect("the offsets start with 0") = kept as u32;
}

/// A cell may be in several findings, whose lists have nothing in common.
fn by_row(rows: usize, all: Vec<Findings>) -> Jagged<u32> {
    let mut offsets = vec![0; rows + 1];
    for Findings { rows, others } in &all {
        rows.iter().zip(others.rows()).for_each(|(&row, others)| offsets[row as usize] += others.len() as u32);
    }
    // Each offset is first the end of its row, and moves to the start as that is filled.
    for row in 0..rows {
        offsets[row + 1] += offsets[row];
    }
    let mut lists = Jagged { values: vec![0; offsets[rows] as usize], offsets };
    for Findings { rows, others } in all {
        for (&row, others) in rows.iter().zip(others.rows()) {
            let start = &mut lists.offsets[row as usize];
            *start -= others.len() as u32;
            lists.values[*start as usize..][..others.len()].copy_from_slice(others);
        }
    }
    for row in 0..rows {
        let range = lists.range(row);
        lists.values[range].sort_unstable();
    }
    lists
}

/// Each cell and one that lists it but is not in its list.
fn unreturned(lists: &Jagged<u32>) -> Vec<(u32, u32)> {
    // The rows ascend, and so does each list, so a list is read only once.
    let mut unread = lists.offsets.clone();
    let mut lacking = Vec::new();
    for (row, others) in (0..).zip(lists.rows()) {
        for &other in others {
            let rest = &lists.values[unread[other as usize] as usize..lists.offsets[other as usize + 1] as usize];
            let passed = rest.iter().take_while(|&&listed| listed < row).count();
            let is_returned = rest.get(passed) == Some(&row);
            unread[other as usize] += passed as u32 + u32::from(is_returned);
            if !is_returned {
                lacking.push((other, row));
            }
        }
    }
    lacking
}

/// Adds to each row what is `added` to it. The lists move back in place, from the last one on.
fn insert(lists: &mut Jagged<u32>, added: &Jagged<u32>) {
    lists.values.reserve_exact(added.values.len());
    lists.values.resize(lists.values.len() + added.values.len(), 0);
    for row in (0..lists.len()).rev() {
        let old = lists.range(row);
        let own = added.range(row);
        let new = old.start + own.start..old.end + own.end;
        lists.values.copy_within(old.clone(), new.start);
        lists.offsets[row + 1] = new.end as u32;
        if !own.is_empty() {
            let list = &mut lists.values[new];
            list[old.len()..].copy_from_slice(&added[row]);
            list.sort_unstable();
        }
    }
}
