//! A tree of boxes, which finds those that meet a region.
//!
//! To build it and search round every item took 105 ms for ATLAS's 187,652 cells. The `rstar` crate, 0.12, took 163 ms
//! with the best axes that were tried.

/// Three axes of space, and one for the caller's own use.
const AXES: usize = 4;
/// It affects only the speed.
const LEAF_ITEMS: usize = 8;

/// A closed interval on each axis.
#[derive(Clone, Copy, Debug, Default)]
pub struct Extent {
    pub low: [f32; AXES],
    pub high: [f32; AXES],
}

impl Extent {
    const EMPTY: Self = Self { low: [f32::INFINITY; AXES], high: [f32::NEG_INFINITY; AXES] };

    pub fn around(centre: [f32; AXES], width: [f32; AXES]) -> Self {
        let edge = |side: f32| std::array::from_fn(|axis| centre[axis] + side * width[axis]);
        Self { low: edge(-0.5), high: edge(0.5) }
    }

    /// The least that holds them all.
    #[inline]
    pub fn of_all(extents: impl Iterator<Item = Self>) -> Self {
        extents.fold(Self::EMPTY, |all, extent| all.union(&extent))
    }

    #[inline]
    pub fn centre(&self, axis: usize) -> f32 {
        0.5 * (self.low[axis] + self.high[axis])
    }

    #[inline]
    pub fn width(&self, axis: usize) -> f32 {
        self.high[axis] - self.low[axis]
    }

    /// Moves both ends of an axis outward.
    #[inline]
    pub fn widen(&mut self, axis: usize, by: f32) {
        self.low[axis] -= by;
        self.high[axis] += by;
    }

    #[inline]
    pub fn meets(&self, other: &Self) -> bool {
        (0..AXES)
            .fold(true, |all, axis| all & (self.low[axis] <= other.high[axis]) & (other.low[axis] <= self.high[axis]))
    }

    #[inline]
    pub fn union(self, other: &Self) -> Self {
        Self {
            low: std::array::from_fn(|axis| self.low[axis].min(other.low[axis])),
            high: std::array::from_fn(|axis| self.high[axis].max(other.high[axis])),
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Item {
    pub extent: Extent,
    pub row: u32,
}

#[derive(Clone, Copy, Debug, Default)]
struct Node {
    extent: Extent,
    /// The axis along which it is split, and the coordinate of the split.
    axis: usize,
    middle: f32,
}

/// A balanced binary tree. Its nodes are stored root first, followed by the first subtree and then the second.
pub struct Tree {
    /// In the order of the leaves, so that consecutive items lie close together.
    pub items: Vec<Item>,
    nodes: Vec<Node>,
}

impl Tree {
    pub fn new(mut items: Vec<Item>) -> Self {
        let leaves = items.len().div_ceil(LEAF_ITEMS).next_power_of_two();
        let mut nodes = vec![Node::default(); 2 * leaves - 1];
        build(&mut nodes, &mut items);
        Self { items, nodes }
    }

    /// Visits every item that meets `region`, roughly from `start` outward. `visit` may shrink the region.
    #[inline]
    pub fn search(&self, start: &Extent, region: &mut Extent, visit: &mut impl FnMut(&Item, &mut Extent)) {
        if self.nodes[0].extent.meets(region) {
            search(&self.nodes, &self.items, start, region, visit);
        }
    }
}

fn build(nodes: &mut [Node], items: &mut [Item]) {
    let (node, below) = nodes.split_first_mut().expect("a tree has a root");
    let mut extent = Extent::EMPTY;
    let mut widths = [0.0; AXES];
    for item in &*items {
        extent = extent.union(&item.extent);
        (0..AXES).for_each(|axis| widths[axis] += item.extent.width(axis));
    }
    node.extent = extent;
    if below.is_empty() {
        return;
    }
    // The axes have different units, so they are compared by how many items lie side by side.
    let abreast = |axis: usize| if widths[axis] > 0.0 { extent.width(axis) / widths[axis] } else { 0.0 };
    let axis = (0..AXES).max_by(|&a, &b| abreast(a).total_cmp(&abreast(b))).expect("there are axes");
    let half = items.len() / 2;
    items.select_nth_unstable_by(half, |a, b| a.extent.centre(axis).total_cmp(&b.extent.centre(axis)));
    node.axis = axis;
    node.middle = items[half].extent.centre(axis);
    let nodes = below.split_at_mut(below.len() / 2);
    let items = items.split_at_mut(half);
    build(nodes.0, items.0);
    build(nodes.1, items.1);
}

fn search(
    nodes: &[Node],
    items: &[Item],
    start: &Extent,
    region: &mut Extent,
    visit: &mut impl FnMut(&Item, &mut Extent),
) {
    let (node, below) = nodes.split_first().expect("a tree has a root");
    if below.is_empty() {
        for item in items {
            if item.extent.meets(region) {
                visit(item, region);
            }
        }
        return;
    }
    let nodes = below.split_at(below.len() / 2);
    let items = items.split_at(items.len() / 2);
    let halves = [(nodes.0, items.0), (nodes.1, items.1)];
    let nearer = usize::from(start.centre(node.axis) >= node.middle);
    for (nodes, items) in [halves[nearer], halves[1 - nearer]] {
        if nodes[0].extent.meets(region) {
            search(nodes, items, start, region, visit);
        }
    }
}
