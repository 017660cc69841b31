//! Puts the requested results in the order of the output, and brings them back.

use ferreco_core::prelude::*;
use ferreco_gpu::{Buffer, Grid, Result, launch};

use super::field::FieldOnDevice;
use super::found::{Found, Head, Ranked, first_slot};
use super::measure::{Layers, Measures, keyed_member, of_thread, seed_site};
use super::{Run, row_of};
use crate::config::Keep;
use crate::rules::cell::Site;
use crate::rules::sampling::put_layer;
use crate::rules::values::{ENERGY, INNER_WHEEL_COUNT, VALUES};
use crate::rules::{Lane, at, key, key_tie};
use crate::{Clusters, Moment, SAMPLING_VALUES};

/// Clusters in the order of the output.
struct Listed {
    events: Buffer<u32>,
    seeds: Buffer<u32>,
    parents: Buffer<u32>,
    offsets: Buffer<u32>,
    cells: Buffer<u32>,
    weights: Buffer<f32>,
}

struct ListedLayers {
    offsets: Buffer<u32>,
    samplings: Buffer<u16>,
    cells: Buffer<u32>,
    values: [Buffer<f32>; SAMPLING_VALUES.len()],
}

impl Run<'_> {
    pub(super) fn download(
        &self,
        field: &FieldOnDevice,
        ranked: &Ranked,
        measures: &Measures,
        grown: Option<&Ranked>,
        result: &mut Clusters,
    ) -> Result<()> {
        let (detector, config) = (self.detector, self.detector.config());
        let (listed, values) = (self.list(ranked)?, self.list_values(ranked, measures)?);
        let grown = grown.map(|grown| self.list(grown)).transpose()?;
        let layers = detector.lists_samplings().then(|| self.list_layers(ranked, measures)).transpose()?;
        let leading = detector.keeps(Keep::Leading).then(|| self.list_leading(field, ranked)).transpose()?;

        let (mut offsets, mut inner_wheel): ([Vec<u32>; 5], Vec<f32>) = Default::default();
        let [events, cells, samplings, grown_events, grown_cells] = &mut offsets;
        let mut downloads =
            self.stream.downloads()?.add(&listed.events, events).add(&listed.seeds, &mut result.seed.values);
        downloads = downloads.add(&listed.offsets, cells).add(&listed.cells, &mut result.cells.values);
        downloads = downloads.add(&listed.weights, &mut result.weights);
        if self.is_given() {
            downloads = downloads.add(&listed.parents, &mut result.parent);
        }
        result.moments.resize(config.moments.len(), Vec::new());
        let moments =
            config.moments.iter().zip(&mut result.moments).filter(|&(&moment, _)| moment != Moment::NCELL_SAMPLING);
        for (quantity, column) in
            moments.map(|(&moment, column)| (moment as usize, column)).chain((ENERGY..).zip(&mut result.kinematics))
        {
            downloads = downloads.add(&values.row(quantity), column);
        }
        if detector.computes(Moment::NCELL_SAMPLING) {
            downloads = downloads.add(&values.row(INNER_WHEEL_COUNT), &mut inner_wheel);
        }
        if let Some(layers) = &layers {
            downloads = downloads.add(&layers.offsets, samplings).add(&layers.samplings, &mut result.samplings.values);
            downloads = downloads.add(&layers.cells, &mut result.sampling_cells);
            for (values, column) in
                layers.values.iter().zip(&mut result.sampling_values).filter(|_| config.sampling_values)
            {
                downloads = downloads.add(values, column);
            }
        }
        if let Some(grown) = &grown {
            downloads = downloads.add(&grown.events, grown_events).add(&grown.seeds, &mut result.grown_seed.values);
            downloads = downloads.add(&grown.offsets, grown_cells).add(&grown.cells, &mut result.grown_cells.values);
        }
        if let Some(leading) = &leading {
            downloads = downloads.add(leading, &mut result.leading.values);
        }
        downloads.finish()?;
        self.append_offsets(&offsets, result);
        result.inner_wheel_cells.extend(inner_wheel.iter().map(|&count| count as u32));
        Ok(())
    }

    fn append_offsets(&self, offsets: &[Vec<u32>; 5], result: &mut Clusters) {
        let Clusters { seed, cells, samplings, grown_seed, grown_cells, leading, .. } = result;
        let known = [
            &mut seed.offsets,
            &mut cells.offsets,
            &mut samplings.offsets,
            &mut grown_seed.offsets,
            &mut grown_cells.offsets,
        ];
        for (known, new) in known.into_iter().zip(offsets) {
            let start = known[known.len() - 1];
            known.extend(new.iter().skip(1).map(|offset| start + offset));
        }
        for event in self.events.iter().filter(|_| self.detector.keeps(Keep::Leading)) {
            leading.offsets.push(leading.offsets[leading.len()] + event.hits.energy.len() as u32);
        }
    }

    /// Where each cluster's items start once the clusters are in order, given where they start now.
    fn reorder(&self, offsets: &Buffer<u32>, ranked: &Ranked) -> Result<Buffer<u32>> {
        let sizes = self.stream.empty(ranked.order.count())?;
        launch!(self.stream, Grid::threads(sizes.count()), find_size(ranked.order, *offsets, sizes))?;
        self.stream.scan(&sizes)
    }

    fn list(&self, ranked: &Ranked) -> Result<Listed> {
        let (stream, found) = (self.stream, &ranked.found);
        let (clusters, members) = (found.heads.count(), found.members.count());
        let (seeds, parents, offsets) =
            (stream.empty(clusters)?, stream.empty(clusters)?, self.reorder(&found.offsets, ranked)?);
        let (cells, weights) = (stream.empty(members)?, stream.empty(members)?);
        launch!(stream, Grid::threads(clusters), list_head(found.heads, ranked.order, seeds, parents))?;
        launch!(stream, Grid::threads(members), list_member(*found, ranked.ranks, offsets, cells, weights))?;
        Ok(Listed { events: ranked.event_offsets.clone(), seeds, parents, offsets, cells, weights })
    }

    fn list_values(&self, ranked: &Ranked, measures: &Measures) -> Result<Measures> {
        let values = self.stream.empty(measures.values.count())?;
        launch!(self.stream, Grid::threads(measures.clusters), list_value(measures.values, ranked.order, values))?;
        Ok(Measures { layers: measures.layers.clone(), values, clusters: measures.clusters })
    }

    fn list_layers(&self, ranked: &Ranked, measures: &Measures) -> Result<ListedLayers> {
        let (stream, layers, count) = (self.stream, &measures.layers, measures.layers.sums.count());
        let (offsets, samplings, cells) =
            (self.reorder(&layers.offsets, ranked)?, stream.empty(count)?, stream.empty(count)?);
        let values = stream.empty(SAMPLING_VALUES.len() * count.bound())?;
        launch!(
            stream,
            Grid::threads(count),
            list_layer(
                ranked.found,
                *layers,
                self.constants.sites,
                ranked.ranks,
                offsets,
                count.bound(),
                samplings,
                cells,
                values
            )
        )?;
        let values = std::array::from_fn(|row| values.slice(row * count.bound(), count));
        Ok(ListedLayers { offsets, samplings, cells, values })
    }

    fn list_leading(&self, field: &FieldOnDevice, ranked: &Ranked) -> Result<Buffer<i32>> {
        let (stream, hits) = (self.stream, field.energy.count());
        let (bids, leading) = (stream.zeros(hits)?, stream.empty(hits)?);
        launch!(
            stream,
            Grid::threads(ranked.found.members.count()),
            bid_for_hit(ranked.found, ranked.ranks, ranked.event_offsets, field.hit_of, self.cells(), bids)
        )?;
        launch!(stream, Grid::threads(hits), name_leader(bids, leading)).map(|()| leading)
    }
}

#[cube]
fn find_size(order: &[u32], offsets: &[u32], sizes: &mut [u32]) {
    let cluster = order[ABSOLUTE_POS] as usize;
    sizes[ABSOLUTE_POS] = offsets[cluster + 1] - offsets[cluster];
}

#[cube]
fn list_head(heads: Records<'_, Head>, order: &[u32], seeds: &mut [u32], parents: &mut [u32]) {
    let head = heads.get(order[ABSOLUTE_POS] as usize);
    seeds[ABSOLUTE_POS] = head.seed;
    parents[ABSOLUTE_POS] = head.parent;
}

#[cube]
fn list_member(found: &Found<'_>, ranks: &[u32], offsets: &[u32], cells: &mut [u32], weights: &mut [f32]) {
    let (member, cluster) = (found.members.get(ABSOLUTE_POS), found.cluster_of[ABSOLUTE_POS] as usize);
    let place = offsets[ranks[cluster] as usize] as usize + ABSOLUTE_POS - found.offsets[cluster] as usize;
    cells[place] = member.cell;
    weights[place] = member.weight;
}

#[cube]
fn list_value(values: &[f32], order: &[u32], listed: &mut [f32]) {
    let own = of_thread(values.len() / VALUES);
    for quantity in 0..VALUES {
        listed[at(own, quantity)] = values[at(Lane { lane: order[ABSOLUTE_POS] as usize, lanes: own.lanes }, quantity)];
    }
}

#[cube]
#[allow(clippy::too_many_arguments)]
fn list_layer(
    found: &Found<'_>,
    layers: &Layers<'_>,
    sites: Records<'_, Site>,
    ranks: &[u32],
    offsets: &[u32],
    width: usize,
    samplings: &mut [u16],
    cells: &mut [u32],
    values: &mut [f32],
) {
    let (layer, cluster) = (layers.sums.get(ABSOLUTE_POS), row_of(layers.offsets, ABSOLUTE_POS));
    let place = offsets[ranks[cluster] as usize] as usize + ABSOLUTE_POS - layers.offsets[cluster] as usize;
    samplings[place] = layers.samplings[ABSOLUTE_POS] as u16;
    cells[place] = layer.cells;
    let peak = sites.get(keyed_member(found, cluster, layer.peak).cell as usize);
    put_layer(values, Lane { lane: place, lanes: width }, layer, peak, seed_site(found, sites, cluster));
}

/// The largest weight wins a hit, and then the first cluster.
#[cube]
fn bid_for_hit(
    found: &Found<'_>,
    ranks: &[u32],
    event_offsets: &[u32],
    hit_of: &[u32],
    cells: usize,
    bids: &mut [Atomic<u64>],
) {
    let (member, first_slot) = (found.members.get(ABSOLUTE_POS), first_slot(found, ABSOLUTE_POS, cells));
    let place = ranks[found.cluster_of[ABSOLUTE_POS] as usize] - event_offsets[first_slot / cells];
    bids[hit_of[first_slot + member.cell as usize] as usize].fetch_max(key(member.weight, !place));
}

/// Where nothing was bid, the complement of 0 is -1.
#[cube]
fn name_leader(bids: &[u64], leading: &mut [i32]) {
    leading[ABSOLUTE_POS] = !key_tie(bids[ABSOLUTE_POS]) as i32;
}
