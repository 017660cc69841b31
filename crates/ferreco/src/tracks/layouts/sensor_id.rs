//! One `detId` for all the layouts: ACTS's geometry identifier, with only its volume, layer and sensor.

use crate::{Invalid, Result, Table};

/// The first bit of the volume, the layer and the sensor, and how many bits each has.
const PARTS: [(u32, u32); 3] = [(56, 8), (36, 12), (8, 20)];

/// The volume, the layer and the sensor within that layer.
pub fn parts(id: u64) -> [u64; 3] {
    PARTS.map(|(first, bits)| (id >> first) & ((1 << bits) - 1))
}

/// The identifier in each row, from the columns with these `names` for its three parts.
pub fn from_parts(table: &Table, names: [&str; 3]) -> Result<Vec<u64>> {
    let mut ids = vec![0; table.rows()];
    for (name, (first, bits)) in names.into_iter().zip(PARTS) {
        let parts = table.values::<u64>(name)?;
        let problem = format!("is beyond the {bits} bits that ACTS has for it");
        Invalid::check_each(name, &parts, |part| part >> bits == 0, &problem).map_err(|fault| table.blame(fault))?;
        ids.iter_mut().zip(&parts).for_each(|(id, part)| *id |= part << first);
    }
    Ok(ids)
}

/// The same from ACTS's whole identifier. Its last byte tells no two sensors apart, and the other layouts lack it.
pub fn from_whole(geometry_id: u64) -> u64 {
    parts(geometry_id).into_iter().zip(PARTS).map(|(part, (first, _))| part << first).sum()
}
