//! The keys of a file's metadata.

/// The version of the layout of result files.
pub const FORMAT_VERSION: u32 = 1;
/// The version that a result has.
pub const FORMAT_VERSION_KEY: &str = "ferreco.format_version";
/// The algorithm that made a result.
pub const ALGORITHM_KEY: &str = "ferreco.algorithm";
/// Its whole configuration, as TOML.
pub const CONFIG_KEY: &str = "ferreco.config";
/// The unit of a table's energies. It is also read without the prefix.
pub const ENERGY_UNIT_KEY: &str = "ferreco.energy_unit";
/// The unit of a table's lengths. It is also read without the prefix.
pub const LENGTH_UNIT_KEY: &str = "ferreco.length_unit";
/// What a result's `cells` are: `rows` of the cell table, or `hits` of the event.
pub const CELLS_KEY: &str = "ferreco.cells";
/// The fingerprint of that cell table.
pub const GEOMETRY_KEY: &str = "ferreco.geometry";
