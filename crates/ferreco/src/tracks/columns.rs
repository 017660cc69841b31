//! The columns of the result.

use std::mem::take;
use std::ops::Range;
use std::sync::Arc;

use arrow_array::{ArrayRef, BooleanArray, StringArray};
use ferreco_io::table::Number;
use ferreco_track::{
    Counts, Finder, Fitted, Keep, Kind, LengthUnit, Objects, Residual, Results, Selection, TrackPoint, Vertex,
};

use super::units::in_unit;
use crate::column::{Entry, columns, fill};
use crate::{Column, Nesting, Output, numbers};

const COLUMNS: &[Entry<Batch>] = columns! {
    "type" Object "" "`pT5`, `pT3`, `T5` or `pLS`" => Batch::types;
    "seed" Object "" "the seed's index in the input, or -1"
        => |b| Some(b.by_track.of(take(&mut b.results.candidates.seeds)));
    "hits" Members "" "its hits from the inside out; of a pair in one module, the anchor comes first"
        => |b| Some(b.by_hit.of(take(&mut b.results.candidates.hits.values)));
    "pt" Object "GeV" "the transverse momentum" => |b| b.fitted(|track| track.pt);
    "eta" Object "" "the pseudorapidity" => |b| b.fitted(|track| track.eta);
    "phi" Object "rad" "the azimuth of the momentum" => |b| b.fitted(|track| track.phi);
    "dxy" Object "cm" "the transverse impact parameter" => |b| b.length(|track| track.dxy);
    "dz" Object "cm" "the longitudinal impact parameter" => |b| b.length(|track| track.dz);
    "pt_error" Object "GeV" "the standard deviation of `pt`" => |b| b.fitted(|track| track.pt_error);
    "eta_error" Object "" "the standard deviation of `eta`" => |b| b.fitted(|track| track.eta_error);
    "phi_error" Object "rad" "the standard deviation of `phi`" => |b| b.fitted(|track| track.phi_error);
    "dxy_error" Object "cm" "the standard deviation of `dxy`" => |b| b.length(|track| track.dxy_error);
    "dz_error" Object "cm" "the standard deviation of `dz`" => |b| b.length(|track| track.dz_error);
    "chi2" Object "" "the chi-squared of the fit" => |b| b.fitted(|track| track.chi2);
    "charge" Object "" "+1 or -1" => |b| b.fitted(|track| track.charge as i32);
    "ndof" Object "" "the degrees of freedom of the fit" => |b| b.fitted(|track| track.ndof as i32);
    "quality" Object "" "the logarithm of the odds that its hits come from one particle, and not from chance"
        => |b| b.fitted(|track| track.quality);
    "holes" Object "" "the number of layers that it crossed without a hit, between its first and its last hit"
        => |b| b.fitted(|track| track.holes as i32);
    "kinked" Object "" "whether it was fitted as a track that radiates or scatters hard" => Batch::kinked;
    "pixel_hits" Object "" "the pixel hits of its given seed, as indices into `pix_*`"
        => |b| Some(b.by_pixel_hit.of(take(&mut b.results.candidates.pixel_hits.values)));
    "covariance" Object "" "with `--keep covariance`: the 5 × 5 matrix of `dxy`, `dz`, `phi`, `eta`, `charge`/`pt`"
        => Batch::covariances;
    "last_x" Object "cm" "with `--keep last_state`: its x at its last hit"
        => |b| b.position(b.last(), 0);
    "last_y" Object "cm" "its y there" => |b| b.position(b.last(), 1);
    "last_z" Object "cm" "its z there" => |b| b.position(b.last(), 2);
    "last_px" Object "GeV" "its momentum along x there" => |b| b.momentum(b.last(), 0);
    "last_py" Object "GeV" "its momentum along y there" => |b| b.momentum(b.last(), 1);
    "last_pz" Object "GeV" "its momentum along z there" => |b| b.momentum(b.last(), 2);
    "target_x" Object "cm" "with `target_radius` or `target_z`: its x where it meets the target"
        => |b| b.position(b.at_target(), 0);
    "target_y" Object "cm" "its y there" => |b| b.position(b.at_target(), 1);
    "target_z" Object "cm" "its z there" => |b| b.position(b.at_target(), 2);
    "target_px" Object "GeV" "its momentum along x there" => |b| b.momentum(b.at_target(), 0);
    "target_py" Object "GeV" "its momentum along y there" => |b| b.momentum(b.at_target(), 1);
    "target_pz" Object "GeV" "its momentum along z there" => |b| b.momentum(b.at_target(), 2);
    "residual_u" Object "cm" "with `--keep residuals`: each hit's u on its sensor, minus what the other hits predict"
        => |b| b.residuals(|hit| hit.value[0]);
    "residual_v" Object "cm" "the same along v"
        => |b| b.residuals(|hit| hit.value[1]);
    "residual_u_error" Object "cm" "the standard deviation of `residual_u`"
        => |b| b.residuals(|hit| hit.error[0]);
    "residual_v_error" Object "cm" "the standard deviation of `residual_v`"
        => |b| b.residuals(|hit| hit.error[1]);
    "pixel_residual_u" Object "cm" "the same for each of `pixel_hits`, in the direction of the azimuth"
        => |b| b.pixel_residuals(|hit| hit.value[0]);
    "pixel_residual_v" Object "cm" "the same along z in the barrel, and along the radius on a disk"
        => |b| b.pixel_residuals(|hit| hit.value[1]);
    "pixel_residual_u_error" Object "cm" "the standard deviation of `pixel_residual_u`"
        => |b| b.pixel_residuals(|hit| hit.error[0]);
    "pixel_residual_v_error" Object "cm" "the standard deviation of `pixel_residual_v`"
        => |b| b.pixel_residuals(|hit| hit.error[1]);
    "n_tc" Event "" "the number of tracks" => |b| b.count_tracks(|_| true);
    "n_tc_pt5" Event "" "those of type `pT5`" => |b| b.count_tracks(|kind| kind.name() == "pT5");
    "n_tc_pt3" Event "" "those of type `pT3`" => |b| b.count_tracks(|kind| kind.name() == "pT3");
    "n_tc_t5" Event "" "those of type `T5`" => |b| b.count_tracks(|kind| kind.name() == "T5");
    "n_tc_pls" Event "" "those of type `pLS`" => |b| b.count_tracks(|kind| kind.name() == "pLS");
    "n_md" Event "" "the number of mini-doublets" => |b| b.total(Keep::Md);
    "md_barrel" Event "" "those that start in each barrel layer" => |b| b.by_layer(Keep::Md, 0..b.barrel_layers);
    "md_endcap" Event "" "those that start in each disk" => |b| b.by_layer(Keep::Md, b.barrel_layers..b.layers);
    "n_ls" Event "" "the number of segments" => |b| b.total(Keep::Ls);
    "ls_barrel" Event "" "those that start in each barrel layer" => |b| b.by_layer(Keep::Ls, 0..b.barrel_layers);
    "ls_endcap" Event "" "those that start in each disk" => |b| b.by_layer(Keep::Ls, b.barrel_layers..b.layers);
    "n_t3" Event "" "the number of triplets" => |b| b.total(Keep::T3);
    "t3_barrel" Event "" "those that start in each barrel layer" => |b| b.by_layer(Keep::T3, 0..b.barrel_layers);
    "t3_endcap" Event "" "those that start in each disk" => |b| b.by_layer(Keep::T3, b.barrel_layers..b.layers);
    "n_t5" Event "" "the number of quintuplets" => |b| b.total(Keep::T5);
    "t5_barrel" Event "" "those that start in each barrel layer" => |b| b.by_layer(Keep::T5, 0..b.barrel_layers);
    "t5_endcap" Event "" "those that start in each disk" => |b| b.by_layer(Keep::T5, b.barrel_layers..b.layers);
    "n_pls" Event "" "the number of seeds in use" => |b| b.count(|event| event.pls);
    "n_pt3" Event "" "the number of seeds with a triplet" => |b| b.count(|event| event.pt3);
    "n_pt5" Event "" "the number of seeds with a quintuplet" => |b| b.count(|event| event.pt5);
    "n_failed_seeds" Event "" "the number of seeds that were left out because they have no charge or no fit"
        => |b| b.count(|event| event.skipped_seeds.failed);
    "n_other_step_seeds" Event "" "the number left out because their step is not in `seed_algos`"
        => |b| b.count(|event| event.skipped_seeds.other_step);
    "n_soft_seeds" Event "" "the number left out because they are below `pt_min`"
        => |b| b.count(|event| event.skipped_seeds.soft);
    "n_limited" Event "" "how often a work limit cut a list short" => |b| b.count(|event| event.limited);
    "truncated" Event "" "whether `n_limited` is above 0" => |b| Some(Arc::new(b.truncated()));
    "md_hits" Parts "" "with `--keep md`: the outer hits of each mini-doublet" => |b| b.hits_of(Keep::Md);
    "ls_hits" Parts "" "with `--keep ls`: the outer hits of each segment" => |b| b.hits_of(Keep::Ls);
    "ls_md" Links "" "the indices of its two mini-doublets" => |b| b.parts_of(Keep::Ls);
    "t3_hits" Parts "" "with `--keep t3`: the outer hits of each triplet" => |b| b.hits_of(Keep::T3);
    "t3_ls" Links "" "the indices of its two segments" => |b| b.parts_of(Keep::T3);
    "t5_hits" Parts "" "with `--keep t5`: the outer hits of each quintuplet" => |b| b.hits_of(Keep::T5);
    "t5_t3" Links "" "the indices of its two triplets" => |b| b.parts_of(Keep::T5);
    "pls_seed" Links "" "with `--keep pls`: the index in the input of each seed in use" => |b| b.seeds_of(Keep::Pls);
    "pt3_hits" Parts "" "with `--keep pt3`: the outer hits of each seed with a triplet" => |b| b.hits_of(Keep::Pt3);
    "pt3_t3" Links "" "the index of its triplet" => |b| b.parts_of(Keep::Pt3);
    "pt3_seed" Links "" "the index of its seed in the input" => |b| b.seeds_of(Keep::Pt3);
    "pt5_hits" Parts "" "with `--keep pt5`: the outer hits of each seed with a quintuplet" => |b| b.hits_of(Keep::Pt5);
    "pt5_t5" Links "" "the index of its quintuplet" => |b| b.parts_of(Keep::Pt5);
    "pt5_seed" Links "" "the index of its seed in the input" => |b| b.seeds_of(Keep::Pt5);
    "vertex" Object "" "with `--keep vertices`: the index of the track's [vertex](vertices.md), or -1"
        => |b| b.keeps_vertices().then(|| b.by_track.of(take(&mut b.results.vertices.of_track)));
    "weight_in_vertex" Object "" "the track's weight in the fit of that vertex, from 0 to 1"
        => |b| b.keeps_vertices().then(|| b.by_track.of(take(&mut b.results.vertices.weights)));
    "vertex_x" Event "cm" "the x of each primary vertex, with the hard-scatter vertex first"
        => |b| b.vertex_position(0);
    "vertex_y" Event "cm" "its y" => |b| b.vertex_position(1);
    "vertex_z" Event "cm" "its z" => |b| b.vertex_position(2);
    "vertex_cov_xx" Event "cm²" "the variance of its x" => |b| b.vertex_covariance(0, 0);
    "vertex_cov_xy" Event "cm²" "the covariance of its x and y" => |b| b.vertex_covariance(0, 1);
    "vertex_cov_xz" Event "cm²" "the covariance of its x and z" => |b| b.vertex_covariance(0, 2);
    "vertex_cov_yy" Event "cm²" "the variance of its y" => |b| b.vertex_covariance(1, 1);
    "vertex_cov_yz" Event "cm²" "the covariance of its y and z" => |b| b.vertex_covariance(1, 2);
    "vertex_cov_zz" Event "cm²" "the variance of its z" => |b| b.vertex_covariance(2, 2);
    "vertex_chi2" Event "" "the chi-squared of its fit" => |b| b.vertices(|vertex| vertex.chi2);
    "vertex_ndof" Event "" "the degrees of freedom, in which each track counts by its weight"
        => |b| b.vertices(|vertex| vertex.ndof);
    "vertex_sum_pt2" Event "GeV²" "the sum over its tracks of the weight times the square of `pt`"
        => |b| b.vertices(|vertex| vertex.sum_pt2);
    "vertex_n_tracks" Event "" "the number of its tracks" => |b| b.vertices(|vertex| vertex.tracks as i32);
};

/// Every column, in the order of a result.
pub fn all() -> impl Iterator<Item = Column> {
    COLUMNS.iter().map(|entry| entry.0)
}

/// The tracks of a batch, from which the columns are taken.
struct Batch {
    results: Results,
    by_track: Nesting,
    by_hit: Nesting,
    by_pixel_hit: Nesting,
    has_target: bool,
    barrel_layers: usize,
    layers: usize,
    keep: Vec<Keep>,
    unit: LengthUnit,
}

/// The offsets of `rows` lists of the same length.
fn evenly(rows: usize, length: usize) -> Vec<u32> {
    (0..=rows).map(|row| (row * length) as u32).collect()
}

impl Batch {
    fn types(&mut self) -> Option<ArrayRef> {
        let names = self.results.candidates.kinds.values.iter().map(|kind| kind.name());
        Some(self.by_track.wrap(Arc::new(StringArray::from_iter_values(names))))
    }

    fn kinked(&mut self) -> Option<ArrayRef> {
        let marks = Vec::from_iter(self.results.candidates.fitted.iter().map(Fitted::is_kinked));
        Some(self.by_track.wrap(Arc::new(BooleanArray::from(marks))))
    }

    fn covariances(&mut self) -> Option<ArrayRef> {
        let matrices = self.keep.contains(&Keep::Covariance).then_some(&self.results.details.covariances)?;
        let per_cm = self.unit.per_cm() as f32;
        let scales = [per_cm, per_cm, 1.0, 1.0, 1.0];
        let entries = matrices.iter().flat_map(|matrix| {
            (0..25).map(|entry| matrix[entry / 5][entry % 5] * (scales[entry / 5] * scales[entry % 5]))
        });
        Some(self.by_track.nest(evenly(matrices.len(), 25)).of(entries.collect()))
    }

    fn last(&self) -> Option<&[TrackPoint]> {
        self.keep.contains(&Keep::LastState).then_some(&self.results.details.last_states)
    }

    fn at_target(&self) -> Option<&[TrackPoint]> {
        self.has_target.then_some(&self.results.details.at_target)
    }

    fn position(&self, points: Option<&[TrackPoint]>, axis: usize) -> Option<ArrayRef> {
        Some(self.by_track.of(points?.iter().map(|point| in_unit(point.position[axis], self.unit) as f32).collect()))
    }

    fn momentum(&self, points: Option<&[TrackPoint]>, axis: usize) -> Option<ArrayRef> {
        Some(self.by_track.of(points?.iter().map(|point| point.momentum[axis]).collect()))
    }

    fn residuals(&self, in_cm: fn(&Residual) -> f32) -> Option<ArrayRef> {
        self.of_hits(&self.by_hit, &self.results.details.residuals, in_cm)
    }

    fn pixel_residuals(&self, in_cm: fn(&Residual) -> f32) -> Option<ArrayRef> {
        self.of_hits(&self.by_pixel_hit, &self.results.details.pixel_residuals, in_cm)
    }

    fn of_hits(&self, nesting: &Nesting, hits: &[Residual], in_cm: fn(&Residual) -> f32) -> Option<ArrayRef> {
        let lengths = hits.iter().map(|hit| in_unit(in_cm(hit), self.unit) as f32);
        self.keep.contains(&Keep::Residuals).then(|| nesting.of(lengths.collect()))
    }

    fn fitted<T: Number>(&self, value: impl Fn(&Fitted) -> T) -> Option<ArrayRef> {
        Some(self.by_track.of(self.results.candidates.fitted.iter().map(value).collect()))
    }

    fn length(&self, in_cm: impl Fn(&Fitted) -> f32) -> Option<ArrayRef> {
        self.fitted(|track| in_unit(in_cm(track), self.unit) as f32)
    }

    fn count_tracks(&self, is_counted: impl Fn(Kind) -> bool) -> Option<ArrayRef> {
        let count = |kinds: &[Kind]| kinds.iter().filter(|&&kind| is_counted(kind)).count() as i32;
        Some(numbers(self.results.candidates.kinds.rows().map(count).collect()))
    }

    fn count(&self, count: impl Fn(&Counts) -> u32) -> Option<ArrayRef> {
        Some(numbers(self.results.counts.iter().map(|event| count(event) as i32).collect()))
    }

    fn truncated(&self) -> BooleanArray {
        BooleanArray::from(Vec::from_iter(self.results.counts.iter().map(|event| event.limited > 0)))
    }

    /// For each event, the objects of a kind in some layers. A tracker without stacked modules has no such layers.
    fn in_layers(&self, kind: Keep, layers: Range<usize>) -> impl Iterator<Item = impl Iterator<Item = i32>> {
        (0..self.results.counts.len()).map(move |event| {
            let counts = &self.results.by_layer[event * self.layers..][layers.clone()];
            counts.iter().map(move |counts| counts[kind as usize] as i32)
        })
    }

    fn total(&self, kind: Keep) -> Option<ArrayRef> {
        Some(numbers(self.in_layers(kind, 0..self.layers).map(Iterator::sum::<i32>).collect()))
    }

    fn by_layer(&self, kind: Keep, layers: Range<usize>) -> Option<ArrayRef> {
        let by_layer = Nesting::new(evenly(self.results.counts.len(), layers.len()));
        Some(by_layer.of(self.in_layers(kind, layers).flatten().collect()))
    }

    /// The intermediate objects of a kind, if they are kept, and how they part into events.
    fn kept(&mut self, kind: Keep) -> Option<(&mut Objects, Nesting)> {
        let objects = self.keep.contains(&kind).then_some(&mut self.results.kept[kind as usize])?;
        let ends = objects.counts.iter().scan(0, |end, count| Some(std::mem::replace(end, *end + count) + count));
        let by_object = Nesting::new([0].into_iter().chain(ends).collect());
        Some((objects, by_object))
    }

    fn hits_of(&mut self, kind: Keep) -> Option<ArrayRef> {
        let (objects, by_object) = self.kept(kind)?;
        Some(by_object.nest(evenly(objects.hits.len() / kind.hits(), kind.hits())).of(take(&mut objects.hits)))
    }

    fn parts_of(&mut self, kind: Keep) -> Option<ArrayRef> {
        let (objects, by_object) = self.kept(kind)?;
        let (_, each) = kind.parts()?;
        let nesting = if each == 1 { by_object } else { by_object.nest(evenly(objects.parts.len() / each, each)) };
        Some(nesting.of(take(&mut objects.parts)))
    }

    fn seeds_of(&mut self, kind: Keep) -> Option<ArrayRef> {
        self.kept(kind).map(|(objects, by_object)| by_object.of(take(&mut objects.seeds)))
    }

    fn keeps_vertices(&self) -> bool {
        self.keep.contains(&Keep::Vertices)
    }

    fn vertices<T: Number>(&self, value: impl Fn(&Vertex) -> T) -> Option<ArrayRef> {
        let found = self.keeps_vertices().then_some(&self.results.vertices.found)?;
        Some(Nesting::new(found.offsets.clone()).of(found.values.iter().map(value).collect()))
    }

    fn vertex_position(&self, axis: usize) -> Option<ArrayRef> {
        self.vertices(|vertex| in_unit(vertex.position[axis], self.unit) as f32)
    }

    fn vertex_covariance(&self, row: usize, column: usize) -> Option<ArrayRef> {
        self.vertices(|vertex| (in_unit(vertex.covariance[row][column], self.unit) * self.unit.per_cm()) as f32)
    }
}

pub(super) fn output(finder: &Finder, mut results: Results, unit: LengthUnit) -> Output {
    let mut output = Output::default();
    let total = |count: fn(&Counts) -> u32| results.counts.iter().map(|event| u64::from(count(event))).sum();
    output.counts.add("tracks", results.candidates.seeds.len() as u64);
    if finder.config().selection == Selection::Given {
        output.counts.add("given lists of hits", results.candidates.seeds.len() as u64);
    }
    if finder.config().keep.contains(&Keep::Vertices) {
        output.counts.add("vertices", results.vertices.found.values.len() as u64);
    }
    output.counts.add("uncharged or failed seeds skipped", total(|event| event.skipped_seeds.failed));
    output.counts.add("seeds of other steps than seed_algos skipped", total(|event| event.skipped_seeds.other_step));
    output.counts.add("seeds below pt_min skipped", total(|event| event.skipped_seeds.soft));
    output.counts.add("events truncated by the work limits", total(|event| u32::from(event.limited > 0)));
    let by_track = Nesting::new(results.candidates.kinds.offsets.clone());
    let mut batch = Batch {
        by_hit: by_track.nest(take(&mut results.candidates.hits.offsets)),
        by_pixel_hit: by_track.nest(take(&mut results.candidates.pixel_hits.offsets)),
        by_track,
        has_target: finder.config().has_target(),
        barrel_layers: finder.tracker().barrel_layers(),
        layers: finder.tracker().layers.len(),
        keep: finder.config().keep.clone(),
        unit,
        results,
    };
    fill(&mut output, COLUMNS, &mut batch);
    output
}
