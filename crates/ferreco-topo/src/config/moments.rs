//! The one table of moments. The selection, the output columns and the manual's table follow from it.

use serde::{Deserialize, Serialize};

macro_rules! moments {
    ($($name:ident $unit:literal $meaning:literal)*) => {
        /// A cluster moment, by ATLAS's name for it.
        #[allow(non_camel_case_types)]
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
        pub enum Moment {
            $(#[doc = $meaning] $name,)*
        }

        impl Moment {
            /// Every moment, in the order of the output.
            pub const ALL: &[Self] = &[$(Self::$name),*];

            /// The name of its column.
            pub fn name(self) -> &'static str {
                const OF_EACH: &[&str] = &[$(stringify!($name)),*];
                OF_EACH[self as usize]
            }

            /// Its unit, in which E stands for the unit of the input's energies.
            pub fn unit(self) -> &'static str {
                const OF_EACH: &[&str] = &[$($unit),*];
                OF_EACH[self as usize]
            }

            /// What it measures.
            pub fn meaning(self) -> &'static str {
                const OF_EACH: &[&str] = &[$($meaning),*];
                OF_EACH[self as usize]
            }
        }

        /// The index of each moment among a cluster's values, as a constant that the GPU can use too.
        #[allow(dead_code, reason = "`NCELL_SAMPLING` is a list, and not among those values")]
        pub(crate) mod index {
            $(pub const $name: usize = super::Moment::$name as usize;)*
        }
    };
}

moments! {
    FIRST_PHI "rad" "mean phi of the positive cells"
    FIRST_ETA "" "mean eta of the positive cells"
    SECOND_R "mm^2" "mean squared distance from the shower axis"
    SECOND_LAMBDA "mm^2" "mean squared distance from the centre, along the axis"
    DELTA_PHI "rad" "phi of the centre minus that of the principal direction"
    DELTA_THETA "rad" "theta of the centre minus that of the principal direction"
    DELTA_ALPHA "rad" "angle between the centre and the principal direction"
    CENTER_X "mm" "x of the centre"
    CENTER_Y "mm" "y of the centre"
    CENTER_Z "mm" "z of the centre"
    CENTER_MAG "mm" "distance of the centre from the origin"
    CENTER_LAMBDA "mm" "depth of the centre behind the calorimeter's face, along the axis"
    LATERAL "" "share of the lateral spread that lies outside the core"
    LONGITUDINAL "" "share of the longitudinal spread that lies outside the core"
    ENG_FRAC_EM "" "share of the positive energy in electromagnetic samplings"
    ENG_FRAC_MAX "" "share of the positive energy in the largest cell"
    ENG_FRAC_CORE "" "share of the positive energy in the largest cell of each sampling"
    FIRST_ENG_DENS "E/mm^3" "mean energy density"
    SECOND_ENG_DENS "E^2/mm^6" "mean squared energy density"
    ISOLATION "" "unclustered share of the perimeter, averaged over samplings by their energy"
    ENG_BAD_CELLS "E" "energy in masked cells"
    N_BAD_CELLS "" "number of masked cells"
    N_BAD_CELLS_CORR "" "number of masked cells whose energy is not 0"
    BAD_CELLS_CORR_E "E" "energy in those cells, which equals ENG_BAD_CELLS"
    BADLARQ_FRAC "" "energy in liquid-argon cells of bad quality, over the cluster's"
    ENG_POS "E" "energy in the positive cells"
    SIGNIFICANCE "" "the cluster's energy over the unweighted noise of its cells"
    CELL_SIGNIFICANCE "" "signed significance of the most significant cell"
    CELL_SIG_SAMPLING "" "sampling of that cell"
    AVG_LAR_Q "" "mean liquid-argon quality, weighted by squared energy"
    AVG_TILE_Q "" "mean Tile quality, weighted by squared energy"
    ENG_BAD_HV_CELLS "E" "unweighted absolute energy in cells with a large high-voltage correction"
    N_BAD_HV_CELLS "" "number of those cells"
    PTD "" "root of the summed squared energies of the positive cells, over their sum"
    MASS "E" "invariant mass of the positive cells, each taken as massless"
    SECOND_TIME "ns^2" "variance of the cell times, weighted by squared energy"
    NCELL_SAMPLING "" "number of cells in each of the cluster's samplings"
}
