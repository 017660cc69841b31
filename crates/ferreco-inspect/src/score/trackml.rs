//! The score of the TrackML challenge.

use std::cmp::Reverse;

use super::candidates::Candidate;
use super::matching::Event;
use super::truth::Particle;

/// The share of an event's weight that its good tracks hold, unless it has none.
///
/// A track is good if one particle made over half of its hits and it has over half of that particle's. It then holds
/// the weight of those hits. The challenge gives a hit to one track only, so a shared hit stays with the longest of its
/// tracks, and among equals with the first.
pub(super) fn event_score(event: &Event, particles: &[Particle], candidates: &[Candidate]) -> Option<f64> {
    let weights = event.weights?;
    let mut longest_first = Vec::from_iter(candidates);
    longest_first.sort_by_key(|track| Reverse(track.hits.len()));
    let mut is_taken = vec![false; weights.len()];
    let mut held = 0.0;
    for track in longest_first {
        let take = |hit: &u32| !std::mem::replace(&mut is_taken[*hit as usize], true);
        let hits = Vec::from_iter(track.hits.iter().copied().filter(take));
        let Some(&(own, particle)) = event.tally(hits.iter().map(|&hit| (true, hit))).first() else { continue };
        if 2 * own > hits.len() && 2 * own > particles[particle].hits {
            let own_hits = hits.iter().filter(|&&hit| event.owners(true, hit).any(|owner| owner == particle));
            held += own_hits.map(|&hit| weights[hit as usize]).sum::<f64>();
        }
    }
    let total: f64 = weights.iter().sum();
    (total > 0.0).then(|| held / total)
}
