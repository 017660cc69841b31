//! What each moment and each key of the configuration needs, so that none is asked for in vain.

use std::collections::BTreeSet;

use ferreco_topo::config::{Form, Pardon, Preset, Region, Splitting, Surface, TimeCut, TwoGaussian};
use ferreco_topo::{Config, Moment, TWO_GAUSSIAN_COLUMNS};

use crate::calorimeter::{Rows, are_in_one_plane, check_needs};
use crate::{Argument, Error, Invalid, Result, Table};

/// What a cell table has.
pub(super) struct Contents<'a> {
    table: &'a Table,
    rows: Rows,
    samplings: BTreeSet<u16>,
    has_volumes: bool,
    is_flat: bool,
}

impl<'a> Contents<'a> {
    pub fn of(table: &'a Table, rows: Rows) -> Result<Self> {
        if rows == Rows::Hits {
            // Whether the hits bring volumes shows only once they are read.
            return Ok(Self { table, rows, samplings: BTreeSet::new(), has_volumes: true, is_flat: false });
        }
        let samplings = table.values::<u16>("sampling")?.chunk_by(u16::eq).map(|alike| alike[0]).collect();
        let has_volumes = table.has("volume") && table.values::<f32>("volume")?.iter().any(|&volume| volume > 0.0);
        let is_flat = are_in_one_plane([&table.values("x")?, &table.values("y")?, &table.values("z")?]);
        Ok(Self { table, rows, samplings, has_volumes, is_flat })
    }

    fn has_any(&self, samplings: &[u16]) -> bool {
        samplings.iter().any(|sampling| self.rows == Rows::Hits || self.samplings.contains(sampling))
    }

    /// Whether the table has a column, or is one of no hits, which need not show all that hits will bring.
    fn may_have(&self, name: &str) -> bool {
        self.table.has(name) || (self.rows == Rows::Hits && self.table.rows() == 0)
    }

    fn has_region(&self, regions: &[Region]) -> bool {
        regions.iter().any(|region| self.has_any(&region.samplings))
    }

    /// What the table or the configuration lacks for a moment, if anything.
    pub fn lack(&self, moment: Moment, config: &Config) -> Option<&'static str> {
        use Moment::*;
        let kinds = &config.samplings;
        let has_argon = self.has_any(&kinds.liquid_argon);
        let is_atlas = config.preset != Preset::Generic;
        let (has, need) = match moment {
            // In ATLAS a mean over no cells is 0, as in a part of the detector that has no cells of some kind.
            DELTA_PHI | DELTA_THETA | DELTA_ALPHA | ENG_FRAC_EM | BADLARQ_FRAC | AVG_LAR_Q | AVG_TILE_Q if is_atlas => {
                return None;
            }
            FIRST_ENG_DENS | SECOND_ENG_DENS => (self.has_volumes, "a positive `volume` in the cell table"),
            DELTA_PHI | DELTA_THETA | DELTA_ALPHA => (!self.is_flat, "cells that do not all lie in one plane"),
            CENTER_LAMBDA => (
                self.has_face(config) || config.shape.face != Surface::default(),
                "the calorimeter's face: `shape.face.radius_mm` or `shape.face.z_mm`, or cells of `samplings.face` with \
                 `deta`, `dphi` and `dr` or `dz`",
            ),
            ENG_FRAC_EM => (self.has_any(&kinds.electromagnetic), "cells of `samplings.electromagnetic`"),
            ISOLATION => {
                (self.rows == Rows::Cells, "a cell table with positions, which also has the cells that were not hit")
            }
            BADLARQ_FRAC | AVG_LAR_Q => (has_argon, "cells of `samplings.liquid_argon`"),
            AVG_TILE_Q => (self.has_any(&kinds.tile), "cells of `samplings.tile`"),
            // In ATLAS, a table without corrections says that no cell is corrected.
            ENG_BAD_HV_CELLS | N_BAD_HV_CELLS => (
                is_atlas || (has_argon && self.may_have("hv_correction")),
                "cells of `samplings.liquid_argon` with an `hv_correction`",
            ),
            _ => return None,
        };
        (!has).then_some(need)
    }

    fn has_face(&self, config: &Config) -> bool {
        let mut faces = config.samplings.face.iter().filter(|face| self.has_any(&[face.sampling])).peekable();
        let sizes = |form| ["deta", "dphi", if form == Form::Barrel { "dr" } else { "dz" }];
        faces.peek().is_some() && faces.flat_map(|face| sizes(face.form)).all(|name| self.table.has(name))
    }

    /// Refuses a key that differs from the `preset`'s and cannot apply. `moments` are those that will be computed.
    pub fn check_keys(&self, config: &Config, preset: &Config, moments: &[Moment]) -> Result<()> {
        use Moment::*;
        macro_rules! key {
            ($first:ident $(. $rest:ident)*, $applies:expr, $need:expr) => {
                (concat!(stringify!($first) $(, ".", stringify!($rest))*), config.$first$(.$rest)* != preset.$first$(.$rest)*, $applies, $need)
            };
        }
        let Config { growing, time_cut, crosstalk, splitting, samplings, .. } = config;
        let has = |name| self.table.has(name);
        let computes = |wanted: &[Moment]| wanted.iter().any(|moment| moments.contains(moment));
        let is_met = |listed: &[u16]| listed.is_empty() || self.has_any(listed);
        let uses_constants = TWO_GAUSSIAN_COLUMNS.into_iter().any(has) && config.two_gaussian != TwoGaussian::Off;
        if uses_constants && !self.has_any(&samplings.tile) {
            return Err(Error::usage("the cell table has two-Gaussian constants, but no cell is of `samplings.tile`")
                .advise("to use them", Argument::key("samplings.tile", "SAMPLINGS"))
                .advise("to do without", Argument::key("two_gaussian", "\"off\"")));
        }
        let has_constants = self.may_have(TWO_GAUSSIAN_COLUMNS[0]) && config.two_gaussian != TwoGaussian::Off;
        let has_middle = self.has_region(&samplings.em_middle);
        let in_phi = has_middle && (has("prev_in_phi") || has("next_in_phi"));
        let in_eta = has_middle && (has("prev_in_eta") || has("next_in_eta"));
        let pardons: [Pardon; 5] =
            [crosstalk.em2, crosstalk.em2_second, crosstalk.em_eta, crosstalk.em_2d, crosstalk.em3];
        let cuts_differently = *time_cut != TimeCut { enabled: time_cut.enabled, ..preset.time_cut };
        // ATLAS's lengths are no change under any preset, since results of version 0.1 record them under `generic` too.
        let atlas = Preset::AtlasOffline.config();
        let changes = |length: fn(&Config) -> Option<f64>| ![preset, &atlas].map(length).contains(&length(config));
        let changes_scale = changes(|config| config.splitting.shower_scale_mm);
        let changes_lateral = changes(|config| config.shape.min_lateral_mm);
        let changes_longitudinal = changes(|config| config.shape.min_longitudinal_mm);
        let splits_differently =
            *splitting != Splitting { shower_scale_mm: splitting.shower_scale_mm, ..preset.splitting.clone() };
        let has_forward = self.has_region(&samplings.forward);
        let some_cell = "a cell in one of those samplings";
        check_needs([
            key!(
                luminosity,
                config.pileup_noise.is_some() || has_constants,
                "`pileup_noise` or two-Gaussian constants"
            ),
            key!(two_gaussian, has_constants || config.two_gaussian == TwoGaussian::Off, "two-Gaussian constants"),
            key!(predicted_cells_are_good, self.has_any(&samplings.liquid_argon), "cells of `samplings.liquid_argon`"),
            key!(growing.seed_samplings, growing.seed_samplings.as_deref().is_none_or(is_met), some_cell),
            key!(
                growing.restrict_presamplers,
                !growing.restrict_presamplers || self.has_any(&samplings.presampler),
                "cells of `samplings.presampler`"
            ),
            key!(growing.restrict_forward, has_forward, "cells of `samplings.forward`"),
            ("time_cut", cuts_differently, time_cut.enabled, "`time_cut.enabled`"),
            key!(time_cut.exempt_above, time_cut.exempt_large, "`time_cut.exempt_large`"),
            key!(crosstalk, time_cut.enabled, "`time_cut.enabled`"),
            key!(
                crosstalk.extra_time_ns,
                pardons.iter().any(|pardon| pardon.enabled),
                "a kind of donor that is enabled"
            ),
            key!(crosstalk.em2.ratio, crosstalk.em2.enabled, "`crosstalk.em2.enabled`"),
            key!(crosstalk.em2_second.ratio, crosstalk.em2_second.enabled, "`crosstalk.em2_second.enabled`"),
            key!(crosstalk.em_eta.ratio, crosstalk.em_eta.enabled, "`crosstalk.em_eta.enabled`"),
            key!(crosstalk.em_2d.ratio, crosstalk.em_2d.enabled, "`crosstalk.em_2d.enabled`"),
            key!(crosstalk.em3.ratio, crosstalk.em3.enabled, "`crosstalk.em3.enabled`"),
            key!(
                crosstalk.em2.enabled,
                in_phi,
                "cells of `samplings.em_middle`, and the links `prev_in_phi` and `next_in_phi`"
            ),
            key!(
                crosstalk.em_eta.enabled,
                in_eta,
                "cells of `samplings.em_middle`, and the links `prev_in_eta` and `next_in_eta`"
            ),
            key!(crosstalk.em_2d.enabled, has_middle, "cells of `samplings.em_middle`"),
            key!(crosstalk.em3.enabled, self.has_region(&samplings.em_back), "cells of `samplings.em_back`"),
            ("splitting", changes_scale || splits_differently, config.split, "`split`"),
            ("splitting.shower_scale_mm", changes_scale, splitting.share, "`splitting.share`"),
            key!(splitting.restrict_forward, has_forward, "cells of `samplings.forward`"),
            key!(splitting.primary_samplings, splitting.primary_samplings.as_deref().is_none_or(is_met), some_cell),
            key!(splitting.secondary_samplings, splitting.primary_samplings.is_some(), "`splitting.primary_samplings`"),
            key!(splitting.secondary_samplings, is_met(&splitting.secondary_samplings), some_cell),
            key!(
                shape.max_axis_angle_deg,
                computes(&[SECOND_R, SECOND_LAMBDA, CENTER_LAMBDA, LATERAL, LONGITUDINAL]),
                "a moment that is measured from the shower axis"
            ),
            ("shape.min_lateral_mm", changes_lateral, computes(&[LATERAL]), "the moment LATERAL"),
            ("shape.min_longitudinal_mm", changes_longitudinal, computes(&[LONGITUDINAL]), "the moment LONGITUDINAL"),
            key!(shape.face, computes(&[CENTER_LAMBDA]), "the moment CENTER_LAMBDA"),
            key!(shape.bad_quality, computes(&[BADLARQ_FRAC]), "the moment BADLARQ_FRAC"),
            key!(
                shape.hv_tolerance,
                self.may_have("hv_correction") && computes(&[ENG_BAD_HV_CELLS, N_BAD_HV_CELLS]),
                "`hv_correction` and a moment of the high voltage"
            ),
            key!(samplings.off, is_met(&samplings.off), some_cell),
            key!(samplings.liquid_argon, is_met(&samplings.liquid_argon), some_cell),
            key!(samplings.tile, is_met(&samplings.tile), some_cell),
            key!(samplings.presampler, is_met(&samplings.presampler), some_cell),
            key!(
                samplings.electromagnetic,
                samplings.electromagnetic.is_empty() || computes(&[ENG_FRAC_EM]),
                "ENG_FRAC_EM in `moments`, and a cell in one of those samplings"
            ),
            key!(
                samplings.face,
                samplings.face.is_empty() || computes(&[CENTER_LAMBDA]),
                "the moment CENTER_LAMBDA, and cells there with `deta`, `dphi` and `dr` or `dz`"
            ),
        ])
    }
}

/// Those of the `listed` moments for which there is no `lack`. If they are named, any other is refused.
pub(super) fn possible(
    listed: &[Moment],
    are_named: bool,
    lack: impl Fn(Moment) -> Option<&'static str>,
) -> Result<Vec<Moment>> {
    match listed.iter().find_map(|&moment| Some((moment.name(), lack(moment)?))).filter(|_| are_named) {
        Some((name, need)) => Err(Error::usage(format_args!("configuration: the moment {name} needs {need}"))),
        None => Ok(listed.iter().copied().filter(|&moment| lack(moment).is_none()).collect()),
    }
}

/// The refusal of `events` that lack a column which some `user` of it needs.
pub(super) fn missing(events: &Table, column: &str, user: &str) -> Error {
    let fault = Invalid::column(column, format_args!("not found, but {user} needs it"));
    events.blame(fault.advise("if it has another name", Argument::column(column)))
}

/// Whether a list asks for its moments by name. The `preset`'s does not, since a result records it. Nor does that list
/// without some of the moments that need more of a geometry than its positions.
pub(crate) fn names_moments(listed: &[Moment], preset: &[Moment]) -> bool {
    use Moment::*;
    let optional = [CENTER_LAMBDA, ENG_FRAC_EM, FIRST_ENG_DENS, SECOND_ENG_DENS, ISOLATION];
    let is_expected = |moment: &&Moment| listed.contains(moment) || !optional.contains(moment);
    !listed.iter().eq(preset.iter().filter(is_expected))
}

/// What the columns that a batch `has` lack for a moment, if anything.
pub(super) fn lack_in_events(moment: Moment, preset: Preset, has: impl Fn(&str) -> bool) -> Option<&'static str> {
    use Moment::*;
    let (is_there, need) = match moment {
        SECOND_TIME => (has("time"), "time"),
        AVG_TILE_Q => (has("quality"), "quality"),
        BADLARQ_FRAC | AVG_LAR_Q if !has("quality") => (false, "quality"),
        // Only a timed cell of liquid argon has a quality.
        BADLARQ_FRAC | AVG_LAR_Q => (has("provenance") || has("time"), "provenance"),
        // In ATLAS, events without flags say that no cell is masked.
        ENG_BAD_CELLS | N_BAD_CELLS | N_BAD_CELLS_CORR | BAD_CELLS_CORR_E => {
            (preset != Preset::Generic || has("bad") || has("provenance"), "bad")
        }
        FIRST_ENG_DENS | SECOND_ENG_DENS => (has("volume"), "volume"),
        _ => return None,
    };
    (!is_there).then_some(need)
}
