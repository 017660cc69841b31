//! The columns that an event's cell table takes from a map, or else from the hits.

use ferreco_pf::ThresholdColumns;
use ferreco_topo::TWO_GAUSSIAN_COLUMNS;

use super::Parameters;
use crate::topo::Moment;

/// A column of numbers with an entry for each cell.
pub struct CellColumn {
    pub name: String,
    /// Whether it is an energy, which a detector's scale multiplies.
    pub is_energy: bool,
    pub if_absent: IfAbsent,
}

/// What becomes of hits that lack a column.
#[derive(Clone, Copy, PartialEq)]
pub enum IfAbsent {
    /// They take the noise that the configuration states.
    Noise,
    /// They have this value, which changes nothing.
    Neutral(f32),
    /// They are refused if other hits have it.
    AllOrNone,
    /// It is left out for all, and so are the moments that need it.
    Moments,
    /// They are refused, for the sake of the parameter of this name.
    For(&'static str),
}

/// The columns that an algorithm can use, with the noise first.
pub fn columns(parameters: &Parameters) -> Vec<CellColumn> {
    let energy = |name: &str, if_absent| CellColumn { name: name.to_owned(), is_energy: true, if_absent };
    let other = |name: &str, if_absent| CellColumn { name: name.to_owned(), is_energy: false, if_absent };
    let moments = parameters.moments();
    let has_faces = match parameters {
        Parameters::Topo(topo) => !topo.samplings.face.is_empty(),
        Parameters::Pf(pf) => !pf.samplings.face.is_empty(),
    };
    let mut for_moments = Vec::new();
    if moments.contains(&Moment::FIRST_ENG_DENS) || moments.contains(&Moment::SECOND_ENG_DENS) {
        for_moments.push(other("volume", IfAbsent::Moments));
    }
    if has_faces && moments.contains(&Moment::CENTER_LAMBDA) {
        for_moments.extend(["deta", "dphi", "dr", "dz"].map(|name| other(name, IfAbsent::Moments)));
    }
    let topo = match parameters {
        Parameters::Topo(topo) => topo,
        Parameters::Pf(pf) => {
            let thresholds = ThresholdColumns::NAMES.map(|name| energy(name, IfAbsent::AllOrNone));
            let axis = ["axis_x", "axis_y", "axis_z"].map(|name| other(name, IfAbsent::For("correct_depth")));
            let axis = axis.into_iter().filter(|_| pf.correct_depth);
            return [energy("noise", IfAbsent::Noise)]
                .into_iter()
                .chain(thresholds)
                .chain(axis)
                .chain(for_moments)
                .collect();
        }
    };
    let mut columns = vec![energy(&topo.noise, IfAbsent::Noise)];
    columns.extend(topo.pileup_noise.as_ref().map(|name| energy(name, IfAbsent::For("pileup_noise"))));
    columns.extend([energy("noise_offset", IfAbsent::Neutral(0.0)), other("hv_correction", IfAbsent::Neutral(1.0))]);
    let constant = |name: &str| CellColumn { is_energy: !name.ends_with("ratio"), ..other(name, IfAbsent::AllOrNone) };
    columns.extend(TWO_GAUSSIAN_COLUMNS.map(constant));
    columns.extend(for_moments);
    columns
}
